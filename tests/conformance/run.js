// Runs MCP's conformance suite through a local stack. Every scored scenario must pass.
// With --direct it runs the server scenarios against the fixture alone, to tell whose fault it is.
import { join, relative } from 'node:path';
import { parseArgs } from 'node:util';
import { ROOT, scratchFolder } from '../e2e/support/folders.js';
import { signIn } from '../e2e/support/oauth.js';
import { launchStack } from '../e2e/support/stack.js';
import { startFixture } from './fixture.js';
import { startProxy } from './proxy.js';
import { judge, print } from './report.js';
import { runSuite, scoredScenarios } from './suite.js';

/** How many server scenarios each revision scores. */
const REVISIONS = { '2025-11-25': 30, '2026-07-28': 37 };
/** Unscored ones that must pass too. CONTRIBUTING.md says why the rest do not. */
const UNSCORED = {
  '2025-11-25': ['json-schema-2020-12'],
  '2026-07-28': [
    'json-schema-2020-12',
    'http-header-validation',
    'http-custom-header-server-validation',
  ],
};
const AUTHORIZATION = ['authorization-server-metadata-endpoint', 'authorization-code-grant'];
const CLIENT_ID = 'conformance';

const folder = scratchFolder('conformance');

/** What an operator would add to the demo's config. Every guard keeps its default. */
const overlay = (fixture, proxy, callback) => ({
  backends: { fixture: { mcp: fixture.url, auth: 'none', trust_hints: true, sampling: true } },
  endpoints: {
    default: { tools: ['fixture/*'], prompts: ['fixture/*'], resources: ['fixture/*'] },
  },
  clients: { [CLIENT_ID]: { name: 'Conformance suite', redirect_uris: [callback.href] } },
  // The suite takes the proxy for the server, so that is the origin that it expects to be allowed.
  mcp: { allowed_origins: [proxy.origin] },
});

async function runServerScenarios(url, unscored = {}) {
  const rows = [];
  for (const [name, expected] of Object.entries(REVISIONS)) {
    const args = ['server', '--url', url, '--requirements', name];
    const results = await runSuite(join(folder, name), args);
    const scored = scoredScenarios(name);
    rows.push(judge({ name, expected, scored, also: unscored[name] }, results));
  }
  return rows;
}

/** The suite prints a URL for a person to open, and waits for the browser at its callback. */
async function runAuthorizationScenarios(stack, callback) {
  const name = 'authorization';
  const args = [name, '--url', stack.url, '--client-id', CLIENT_ID, '--port', callback.port];
  const results = await runSuite(join(folder, name), args, async (line) => {
    if (!line.startsWith(`${stack.url}/`)) return;
    const page = await stack.browser(callback.origin).walk(line, { login: 'alice' });
    if (page.url.origin !== callback.origin) throw new Error(`the sign-in stopped: ${page}`);
  });
  return judge({ name, expected: AUTHORIZATION.length, scored: AUTHORIZATION }, results);
}

async function runThroughGateway(fixture) {
  const proxy = await startProxy();
  let callback;
  const stack = await launchStack({
    replicas: 2,
    keepsDefaults: true,
    env: { STACK_BIN: process.env.STACK_BIN ?? join(ROOT, 'build/bin') },
    overlay(stack) {
      callback = new URL(`http://127.0.0.1:${stack.sparePort()}/callback`);
      return overlay(fixture, proxy, callback);
    },
  });
  try {
    const { tokens } = await signIn(stack, 'alice');
    Object.assign(proxy, { port: stack.port, token: tokens.access_token });
    const rows = await runServerScenarios(`${proxy.origin}/mcp`, UNSCORED);
    return [...rows, await runAuthorizationScenarios(stack, callback)];
  } finally {
    console.log(`The stack's logs are in ${relative('.', stack.dir)}/log`);
    await stack.close();
  }
}

const { direct } = parseArgs({ options: { direct: { type: 'boolean' } } }).values;
const fixture = await startFixture();
const rows = await (direct ? runServerScenarios(fixture.url) : runThroughGateway(fixture));
await fixture.stop();

console.log(`The suite's results are in ${relative('.', folder)}\n`);
print(rows);
process.exitCode = rows.every(({ ok }) => ok) ? 0 : 1;
