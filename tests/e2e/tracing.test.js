// Where a caller's W3C trace context goes, and where it does not.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { startBackend } from './support/backend.js';
import {
  certificateAuthority,
  eventually,
  McpCaller,
  OAuthClient,
  REVISIONS,
  signIn,
  startStack,
} from './support/index.js';
import { A_REPORT, assertAccepted, open, startSite } from './support/oauth-server.js';
import { startOidcDouble } from './support/oidc-double.js';
import { linkFrom } from './support/trips.js';

const USAGE = { name: 'get_usage', arguments: { 'X-Api-Key': 'any' } };

const [backend, provider, site] = await Promise.all([
  startBackend(),
  startOidcDouble(),
  startSite(),
]);
const other = provider.asProvider('other');
const stack = await startStack({
  env: { SSL_CERT_FILE: certificateAuthority().file },
  overlay: {
    oauth: { private_networks: ['127.0.0.1/32'] },
    providers: other.providers,
    backends: { ...other.backends, notes: backend.config() },
    endpoints: { default: { tools: ['reports/*', 'notes/*', 'other/*'] } },
  },
});
const browser = stack.browser(provider.url);
const { mcp } = await signIn(stack, 'alice', { browser });

function newTrace(tracestate) {
  const id = randomBytes(16).toString('hex');
  return { id, context: { traceparent: `00-${id}-00f067aa0ba902b7-01`, tracestate } };
}

const NO_CONTEXT = { traceparent: undefined, tracestate: undefined };
const contextOf = ({ headers: { traceparent, tracestate } }) => ({ traceparent, tracestate });
const linesOf = (service, { id }) =>
  stack.logs(service).filter((line) => line.trace_id === id && line.message !== 'audit');

/** Calls a tool, and returns the context that its backend got and the trace id that was logged. */
async function callWith(headers, _meta, caller = mcp) {
  const reply = await caller.send('tools/call', { ...USAGE, _meta }, headers);
  assert.equal(reply.json.result.isError, false, reply.text);
  const isIt = (line) => line.request_id === reply.headers['x-request-id'];
  const { trace_id: id } = stack.logs('gateway').find(isIt);
  return { id, context: contextOf(backend.requests.at(-1)) };
}

test('the headers reach the backend and the log, and the next call has none', async () => {
  const trace = newTrace('a=1,b=2');
  const headers = { ...trace.context, tracestate: ['a=1', 'b=2'], baggage: 'user=alice' };
  assert.deepEqual(await callWith(headers), trace);
  assert.equal(backend.requests[0].headers.baggage, undefined);
  assert.deepEqual(await callWith({}), { id: undefined, context: NO_CONTEXT });
});

test('a valid context in _meta wins over the headers, in every revision', async () => {
  const [outer, inner] = [newTrace('a=1'), newTrace()];
  for (const revision of REVISIONS) {
    const caller = new McpCaller(stack.mcpUrl, { token: mcp.token, revision });
    assert.deepEqual(await callWith(outer.context, inner.context, caller), inner);
  }
  for (const traceparent of [7, 'junk', `${inner.context.traceparent}\r\nx-injected: 1`]) {
    assert.deepEqual(await callWith(outer.context, { traceparent, tracestate: 'b=2' }), outer);
  }
});

test('each message of a batch has its own context', async () => {
  const [outer, inner] = [newTrace('a=1'), newTrace('b=2')];
  const old = new McpCaller(stack.mcpUrl, { token: mcp.token, revision: REVISIONS[0] });
  const calls = [{ ...USAGE, _meta: inner.context }, USAGE];
  await old.post(
    calls.map((params) => old.message('tools/call', params)),
    outer.context,
  );
  assert.deepEqual(backend.requests.map(contextOf), [inner.context, outer.context]);
});

test('what is invalid is ignored, and the call still works', async () => {
  const trace = newTrace();
  const { traceparent: valid } = trace.context;
  for (const traceparent of ['junk', valid.toUpperCase(), `${valid}-x`, [valid, valid]]) {
    const seen = await callWith({ traceparent, tracestate: 'a=1' });
    assert.deepEqual(seen, { id: undefined, context: NO_CONTEXT });
  }
  assert.deepEqual(await callWith({}, { traceparent: valid, tracestate: 'a=1\nb: é' }), trace);
});

test('the trace id follows a report through every service, into its job', async () => {
  const trace = newTrace();
  const bob = await signIn(stack, 'bob');
  await bob.mcp.result('tools/call', {
    name: 'start_report',
    arguments: A_REPORT,
    _meta: trace.context,
  });
  await eventually(() => linesOf('job-worker', trace).length === 2);
  for (const service of ['gateway', 'token-broker', 'report-api']) {
    assert.equal(linesOf(service, trace).length, 1, service);
  }
});

test('a provider gets no context, though its API does', async () => {
  const trace = newTrace('a=1');
  await browser.walk(await linkFrom(mcp, 'other_get_current_user'), { login: 'alice' });
  provider.revokeAccessTokens();
  provider.server.requests.length = 0;
  await mcp.send('tools/call', { name: 'other_get_current_user' }, trace.context);
  assert.deepEqual(
    provider.server.requests.map((sent) => [sent.path, contextOf(sent)]),
    [
      ['/api/me', trace.context],
      ['/token', NO_CONTEXT],
      ['/api/me', trace.context],
    ],
  );
});

test("a client's own site gets no context", async () => {
  const trace = newTrace('a=1');
  const document = site.publish();
  const client = await OAuthClient.discover(stack, { clientId: document.url });
  assertAccepted(await open(client, {}, trace.context));
  assert.equal(linesOf('gateway', trace).length, 1);
  assert.deepEqual(site.requests.map(contextOf), [NO_CONTEXT]);
});
