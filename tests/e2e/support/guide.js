// Follows docs/your-api.md. Every command comes from the page, and only the values of its first
// block are replaced. A block marked `compose` or `native` belongs to that route alone.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Browser } from '../../../deploy/local/client/browser.js';
import { connect } from '../../../deploy/local/client/connect.js';
import { eventually } from './eventually.js';
import { ROOT, scratchFolder } from './folders.js';
import { request } from './http.js';
import { NOTES_OPENAPI, startLogin, startNotes } from './notes/company.js';
import { claimPorts } from './ports.js';

/** The blocks of each section that has some, as {language, text}. */
function readSections(route) {
  const page = fs.readFileSync(join(ROOT, 'docs/your-api.md'), 'utf8');
  const blocksOf = (section) =>
    [...section.matchAll(/^```(\w+) ?(\w*)\n(.*?)^```$/gms)]
      .filter(([, , only]) => [route, ''].includes(only))
      .map(([, language, , text]) => ({ language, text }));
  return page.split(/^## /m).map(blocksOf).filter((blocks) => blocks.length > 0);
}

/** One bash, which keeps its folder and variables between commands as a terminal does. */
class Terminal {
  #bash;
  #output = '';

  constructor(options) {
    this.#bash = spawn('bash', [], options);
    this.#bash.stdout.setEncoding('utf8').on('data', (text) => (this.#output += text));
    this.#bash.stdin.write(`exec 2>&1; set -u; trap 'failed=$?' ERR\n`);
  }

  /** Returns what the commands print, if none fails. `follow` gets each link to a sign-in. */
  async type(commands, follow) {
    let visit;
    this.#output = '';
    this.#bash.stdin.write(`failed=0; {\n${commands}\n} </dev/null; echo "[exit $((failed + $?))]"\n`);
    const [ending, status] = await eventually(() => {
      const link = /(http\S+\/oauth\/authorize\S+)\s/.exec(this.#output)?.[1];
      if (link) visit ??= follow(link).catch((error) => (this.#output += `${error}[exit 1]\n`));
      return /\[exit (\d+)\]\n/.exec(this.#output) ?? (this.#bash.exitCode !== null && ['', 'bash']);
    }, { seconds: 300 });
    assert.equal(status, '0', `${commands}\n${this.#output}`);
    assert.doesNotMatch(this.#output, /Sanitizer|runtime error:/);
    return this.#output.replace(ending, '');
  }

  close() {
    this.#bash.stdin.end();
  }
}

const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** The page's first block, with our values for exactly its variables. */
function withValues(block, values) {
  assert.deepEqual(block.match(/\b[A-Z_]+(?==)/g).sort(), Object.keys(values).sort());
  return block.replaceAll(/\b([A-Z_]+)=\S+/g, (_, name) => `${name}=${quoted(values[name])}`);
}

const textOf = (result) => result.content.map(({ text }) => text).join('');
const toolNames = async (client) => (await client.listTools()).tools.map(({ name }) => name).sort();

/**
 * Declares a test for each step. Options: `route`; `host`, where the company's servers listen;
 * `repository`; `env`, for the terminal; and `whileUp(reader)`, to declare tests of the route's own.
 * Returns the reader: {home, folder, url, api, login, terminal, connectAs}.
 */
export async function followGuide({ route, host, repository, env, whileUp }) {
  const [[variables, install], [uris], ...steps] = readSections(route);
  const [write, start, tryIt, [snippet, ...restart], stop, ...unknown] = steps;
  assert.deepEqual([uris.language, snippet.language, unknown], ['text', 'yaml', []]);

  const { port } = await claimPorts();
  const url = `http://localhost:${port}`;
  const home = scratchFolder(`guide-${route}`);
  const folder = join(home, 'mcp');
  const redirectUris = uris.text.replaceAll('$PUBLIC_URL', url).trim().split('\n');
  const login = await startLogin({ host, port: port + 40, folder: home, redirectUris });
  const api = await startNotes({ host, port: port + 41, issuer: login.issuer });
  fs.copyFileSync(NOTES_OPENAPI, join(home, 'openapi.yaml'));

  const terminal = new Terminal({ cwd: home, env: { ...env, HOME: home, BROWSER: 'true' } });
  const signIn = (link) =>
    new Browser(({ hostname }) => ['localhost', '127.0.0.1'].includes(hostname)).walk(link, { login: 'alice' });
  const type = (blocks) => terminal.type(blocks.map(({ text }) => text).join(''), signIn);
  async function connectAs(t, name) {
    const client = await connect(`${url}/mcp`, { login: name });
    t.after(() => client.close());
    const call = (tool, args = {}) => client.callTool({ name: tool, arguments: args });
    const notes = async () => JSON.parse(textOf(await call('list_notes'))).notes.map(({ text }) => text);
    return Object.assign(client, { call, notes });
  }
  const reader = { home, folder, url, api, login, terminal, connectAs };

  test('init writes the folder, and prints the redirect URIs that the page had us register', async () => {
    const values = withValues(variables.text, {
      TENANTGATE: repository,
      OPENAPI: 'openapi.yaml',
      API_URL: api.url,
      ISSUER: login.issuer,
      PUBLIC_URL: url,
      TENANT_PARAM: 'org_id',
      TENANT_CLAIM: 'org_id',
      CLIENT_ID: login.clientId,
      CLIENT_SECRET: login.clientSecret,
      TOOL: 'list_notes',
      ARGUMENTS: '{}',
    });
    const output = await type([{ text: values }, install, ...write]);
    assert.deepEqual(output.match(/http\S+\/auth\/\S+/g), redirectUris);
  });

  test('it starts, doctor is content, and the CLI signs in and calls a tool', async () => {
    assert.match(await type(start), /^ok +\[database\].*^ok +\[credentials\].*^ok +\[public\].* 0 failed/ms);
    const output = await type(tryIt);
    assert.match(output, /get_note.*Red launches in May/s);
    assert.doesNotMatch(output, /create_note|Blue/);
  });

  test('two users of an MCP client each see only their own notes', async (t) => {
    const [alice, carol] = [await connectAs(t, 'alice'), await connectAs(t, 'carol')];
    api.requests.length = 0;
    assert.deepEqual(await toolNames(alice), ['get_note', 'get_status', 'list_notes']);
    assert.deepEqual(await alice.notes(), ['Red launches in May']);
    assert.deepEqual(await carol.notes(), ['Blue is hiring']);
    assert.deepEqual(api.requests, [
      { caller: 'alice', org: 'team-red' },
      { caller: 'carol', org: 'team-blue' },
    ]);
  });

  test('the model cannot name another tenant, though the API would serve any', async (t) => {
    const headers = { 'x-api-key': api.serviceKey };
    const direct = await request(`${api.url}/orgs/team-red/notes/..%2F..%2Fteam-blue%2Fnotes`, { headers });
    assert.match(direct.text, /Blue is hiring/);

    const alice = await connectAs(t, 'alice');
    api.requests.length = 0;
    assert.doesNotMatch(JSON.stringify(await alice.listTools()), /org_id/);
    assert.match(textOf(await alice.call('get_note', { note_id: 'n1' })), /Red launches/);
    for (const [tool, args] of [
      ['list_notes', { org_id: 'team-blue' }],
      ['get_note', { note_id: 'n2' }],
      ['get_note', { note_id: 'n2', org_id: 'team-blue' }],
      ['get_note', { note_id: '../../team-blue/notes' }],
    ]) {
      const result = await alice.call(tool, args);
      assert.ok(result.isError, JSON.stringify(args));
      assert.doesNotMatch(textOf(result), /Blue is hiring/);
    }
    assert.ok(api.requests.every(({ org }) => org === 'team-red'));
    await assert.rejects(connectAs(t, 'nobody-with-an-organization'), /access_denied|403/);
  });

  test('writes are served once the config allows them, and stay in the tenant', async (t) => {
    const file = join(folder, 'tenantgate.yaml');
    fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(/^ {4}tools:\n( {6}.*\n)+/m, snippet.text));
    const [bob, carol] = [await connectAs(t, 'bob'), await connectAs(t, 'carol')];
    await type(restart);
    assert.deepEqual(await toolNames(bob), ['create_note', 'get_note', 'get_status', 'list_notes']);
    await bob.call('create_note', { text: 'Order cake' });
    assert.deepEqual(await bob.notes(), ['Red launches in May', 'Order cake']);
    assert.deepEqual(await carol.notes(), ['Blue is hiring']);
  });

  whileUp(reader);

  test('it stops', async (t) => {
    t.after(() => terminal.close());
    await type(stop);
    await assert.rejects(request(url), /ECONNREFUSED/);
  });
  return reader;
}
