// A write that takes an Idempotency-Key gets one, is retried under it, and is never disowned.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { exposing, startBackend } from './support/backend.js';
import { ROOT } from './support/folders.js';
import { request, signIn, startStack } from './support/index.js';

const UUID = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/;
const REASSURES = /nothing was (done|changed)/;
const ORDER = { item: 'tea' };

const OK = { json: { ok: true } };
const status = (code, headers) => ({ status: code, headers, json: { reason: `said ${code}` } });
const hangUp = (_request, { socket }) => void socket.destroy();
const stall = () => undefined;

const backend = await startBackend();
const orders = (settings) =>
  backend.config({ openapi: join(ROOT, 'tests/e2e/fixtures/orders.openapi.yaml'), ...settings });
const stack = await startStack({
  env: { ORDERS_KEY: 'the-orders-key' },
  overlay: (stack) => {
    const overlay = exposing(
      {
        orders: orders({ error_fields: ['reason'] }),
        keyed: orders({ prefix: 'keyed_', auth: { secret: { env: 'ORDERS_KEY' }, header: 'X-Key' } }),
        open: orders({ prefix: 'open_', auth: 'none' }),
        down: orders({ prefix: 'down_', url: `http://127.0.0.1:${stack.sparePort()}` }),
      },
      { limits: { backend_seconds: 1 } },
    );
    overlay.endpoints.teams = { user_source: 'main', tenant: { claim: 'org_id' }, tools: ['open/*'] };
    return overlay;
  },
});
const { mcp } = await signIn(stack, 'alice');

/** The backend gives these replies in turn, and then the last one again. */
function answer(...replies) {
  backend.requests.length = 0;
  backend.handler = (...exchange) => {
    const reply = replies[backend.requests.length - 1] ?? replies.at(-1);
    return typeof reply === 'function' ? reply(...exchange) : reply;
  };
}

const keysSent = () => backend.requests.map(({ headers }) => headers['idempotency-key']);

async function keySentFor(caller, tool, key) {
  await caller.value(tool, { ...ORDER, idempotency_key: key });
  return keysSent().at(-1);
}

/** Checks that a result leaves the outcome open and hands back the key, and returns its error. */
function assertInDoubt({ content, structuredContent: { error } }) {
  const [key] = keysSent();
  assert.deepEqual([error.code, error.retryable], ['OUTCOME_UNKNOWN', false]);
  assert.deepEqual([error.idempotency_key, error.authorization_url], [key, undefined]);
  for (const text of [content[0].text, error.message]) {
    assert.ok(text.includes(`repeat the call with the same arguments and idempotency_key set to "${key}"`));
    assert.doesNotMatch(text, REASSURES);
  }
  return error;
}

test('a call without a key gets a new one, and a delegated backend gets a given one as it is', async () => {
  for (const key of [undefined, undefined, null, '']) {
    assert.match(await keySentFor(mcp, 'place_order', key), UUID);
  }
  assert.equal(new Set(keysSent()).size, 4);
  assert.equal(await keySentFor(mcp, 'place_order', '1'), '1');
  assert.deepEqual(backend.requests.at(-1).json, ORDER);
});

test('a key must fit the declared schema, and a header', async () => {
  await keySentFor(mcp, 'place_order', 'k'.repeat(64));
  for (const key of ['k'.repeat(65), 7, 'a\r\nX-Admin: 1', 'é']) {
    const error = await mcp.error('place_order', { ...ORDER, idempotency_key: key });
    assert.deepEqual([error.code, error.idempotency_key], ['INVALID_ARGUMENT', undefined]);
    assert.match(error.message, /^idempotency_key /);
  }
  assert.equal(backend.requests.length, 1);
});

for (const [what, ...failures] of [
  ['a 500', status(500)],
  ['a 408', status(408)],
  ['a hang-up', hangUp],
  ['a timeout', stall],
  ['a 409 that follows a 504', status(504), status(409)],
]) {
  test(`after ${what}, the same request is sent again`, async () => {
    answer(...failures, OK);
    assert.deepEqual(await mcp.value('keyed_place_order', ORDER), OK.json);
    const sent = backend.requests.map(({ url, headers, text }) => ({ url, headers, text }));
    assert.deepEqual(sent, Array(failures.length + 1).fill(sent[0]));
    assert.equal(sent[0].headers['x-key'], 'the-orders-key');
  });
}

test('a refusal, a redirect, a read and a write without the header are sent once', async () => {
  for (const [tool, reply, code] of [
    ['place_order', status(409), 'CONFLICT'],
    ['place_order', status(422), 'INVALID_ARGUMENT'],
    ['place_order', status(429), 'RATE_LIMITED'],
    ['place_order', status(303), 'OUTCOME_UNKNOWN'],
    ['list_orders', status(500), 'BACKEND_UNAVAILABLE'],
    ['post_review', status(500), 'OUTCOME_UNKNOWN'],
  ]) {
    answer(reply, OK);
    const error = await mcp.error(tool, tool === 'place_order' ? ORDER : {});
    assert.deepEqual([error.code, backend.requests.length], [code, 1]);
    assert.equal('idempotency_key' in error, reply.status === 303);
  }
});

test('after four attempts the key is handed back, and a repeat sends that key', async () => {
  answer(status(503));
  const { idempotency_key: key } = assertInDoubt(await mcp.call('open_place_order', ORDER));
  assert.deepEqual(keysSent(), Array(4).fill(key));
  answer(OK);
  assert.equal(await keySentFor(mcp, 'open_place_order', key), key);
});

test('no refusal of a retry says that nothing was done', async () => {
  for (const code of [400, 401, 403, 404, 429]) {
    answer(hangUp, status(code));
    const { details } = assertInDoubt(await mcp.call('place_order', ORDER));
    assert.deepEqual(details, { reason: `said ${code}` });
    assert.equal(backend.requests.length, code === 401 ? 3 : 2);
  }
});

test('a success that cannot be read ends the doubt', async () => {
  answer(status(500), { body: '<p>' });
  const error = await mcp.error('place_order', ORDER);
  assert.deepEqual([error.code, backend.requests.length], ['BACKEND_RESPONSE_INVALID', 2]);
  assert.match(error.message, /did accept the request/);
});

// Clients answer either of these by repeating the call unasked, which would be under a new key.
for (const [what, takeAway, assertRefused] of [
  [
    'a link',
    () => stack.sql('DELETE FROM broker.grants WHERE created_at = (SELECT max(created_at) FROM broker.grants)'),
    ({ json }) => assert.equal(json.result.resultType, 'input_required'),
  ],
  ['a 401', (login) => stack.idp.disable(login), (reply) => assert.equal(reply.status, 401)],
]) {
  test(`a grant that is lost between attempts gives the key, and only the next call ${what}`, async () => {
    const login = what.replace(' ', '-');
    const person = await signIn(stack, login, { capabilities: { elicitation: { url: {} } } });
    await person.mcp.value('place_order', ORDER);
    answer(status(502), () => takeAway(login).then(() => status(401)));
    assertInDoubt(await person.mcp.call('place_order', ORDER));
    assertRefused(await person.mcp.send('tools/call', { name: 'place_order', arguments: ORDER }));
  });
}

test('Retry-After is waited for if it fits the call, and is otherwise passed on', async () => {
  answer(status(503, { 'retry-after': '1' }), OK);
  await mcp.value('place_order', ORDER);
  answer(status(503, { 'retry-after': '60' }), OK);
  const error = assertInDoubt(await mcp.call('place_order', ORDER));
  assert.deepEqual([error.retry_after_seconds, backend.requests.length], [60, 1]);
});

test("a 429's Retry-After may be up to a year", async () => {
  const year = 366 * 86400;
  for (const [seconds, shown] of [[year, year], [year + 1, undefined]]) {
    answer(status(429, { 'retry-after': String(seconds) }));
    assert.equal((await mcp.error('post_review')).retry_after_seconds, shown);
  }
});

test('a failure says that nothing was done only if the key is new', async () => {
  for (const [tool, reply, code] of [
    ['down_place_order', OK, 'BACKEND_UNAVAILABLE'],
    ['place_order', status(409), 'CONFLICT'],
    ['place_order', status(429), 'RATE_LIMITED'],
  ]) {
    answer(reply);
    const [first, repeat] = await Promise.all(
      [undefined, 'k'].map((key) => mcp.error(tool, { ...ORDER, idempotency_key: key })),
    );
    assert.deepEqual([first.code, first.idempotency_key], [code, undefined]);
    assert.match(first.message, REASSURES);
    assert.deepEqual([repeat.code, repeat.idempotency_key], [code, 'k']);
    assert.doesNotMatch(repeat.message, REASSURES);
    assert.match(repeat.message, /earlier call with this key may still have taken effect/);
  }
});

test('a backend that cannot tell callers apart never gets the same key from two of them', async () => {
  const inTeam = (organization) => signIn(stack, 'staff', { endpoint: 'teams', organization });
  const others = [await signIn(stack, 'bob'), await inTeam('team-red'), await inTeam('team-blue')];
  const callers = [mcp, ...others.map((other) => other.mcp)];
  const seen = new Set();
  for (const caller of callers) {
    // A caller may pick the same word as the others, or the very key that one of them sent.
    for (const given of ['1', '2', ...[...seen].slice(-1)]) {
      const key = await keySentFor(caller, 'open_place_order', given);
      assert.match(key, UUID);
      assert.ok(!seen.has(key));
      seen.add(key);
      assert.equal(await keySentFor(caller, 'open_place_order', given), key);
      assert.equal(await keySentFor(caller, 'open_place_order', key), key);
    }
  }
  const [first] = seen;
  const reconnected = await signIn(stack, 'alice');
  assert.equal(await keySentFor(reconnected.mcp, 'keyed_place_order', '1'), first);
});

test("the API's own idempotency_key stays its own, and the error names the header's argument", async () => {
  answer(status(303));
  const error = await mcp.error('pay', { idempotency_key: 'body', idempotency_key_header: 'header' });
  assert.deepEqual([backend.requests[0].json, keysSent()], [{ idempotency_key: 'body' }, ['header']]);
  assert.match(error.message, /idempotency_key_header set to "header"/);
});

test('a write is not retried once a kill switch is set, and stays in doubt', async (t) => {
  await mcp.value('keyed_place_order', ORDER);
  const url = `${stack.address('gateway', 'internal')}/admin/switches/backend/keyed`;
  const bearer = stack.env.TENANTGATE_ADMIN_KEY;
  t.after(() => request(url, { method: 'DELETE', bearer }));
  answer(async () => {
    await request(url, { method: 'PUT', bearer, json: { reason: 'incident' } });
    return status(500);
  }, OK);
  assert.equal((await mcp.error('keyed_place_order', ORDER)).code, 'OUTCOME_UNKNOWN');
  assert.equal(backend.requests.length, 1);
});

test('a backend that goes away after the first attempt leaves the outcome unknown', async () => {
  answer(() => void backend.close());
  assertInDoubt(await mcp.call('place_order', ORDER));
  assert.equal(backend.requests.length, 1);
});
