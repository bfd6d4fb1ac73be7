// Keeping grants fresh and sealed, with two replicas of everything.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, McpCaller, request, signIn, startStack } from './support/index.js';
import { times } from './support/oauth-server.js';
import { startOidcDouble } from './support/oidc-double.js';
import { raceAt } from './support/race.js';
import {
  assertConnected,
  expireGrant,
  grantsOf,
  linkFrom,
  metricOf,
  newMember,
  OWNED,
  whoIs,
} from './support/trips.js';

const CALLS = 20;
const PLACES = 48; // for one user, with two providers
const NOTES_TOOL = 'notes_get_current_user';

const notes = await startOidcDouble();
const stack = await startStack({
  replicas: 2,
  overlay: notes.asProvider('notes'),
  env: { DATABASE_POOL_SIZE: String(CALLS + 2), DATABASE_SECONDS: '30' },
});

const refreshesFor = (account) => stack.idp.tokenRequests({ account, grant_type: 'refresh_token' });

/** Runs the calls over both gateways, and holds them until every one is trying for the lease. */
function race(token, login, call) {
  const gateway = (i) => `${stack.address('gateway', 'public', 1 + (i % 2))}/mcp`;
  const grant = { rows: `broker.grants WHERE ${OWNED}`, values: [login], count: CALLS };
  return raceAt(stack, grant, () => times(CALLS, (i) => call(new McpCaller(gateway(i), { token }))));
}

/** A new member, connected to the untied provider, whose grant no call has used. */
async function withNotes() {
  const login = await newMember(stack);
  const browser = stack.browser(notes.url);
  const { mcp } = await signIn(stack, login, { endpoint: 'notes', browser });
  assertConnected(await browser.walk(await linkFrom(mcp, NOTES_TOOL), { login }));
  return { login, browser, mcp };
}

test('20 parallel calls on an expired delegated token cause one refresh', async () => {
  const login = await newMember(stack);
  await stack.idp.setAccessTokens({ seconds: 1 });
  const { mcp } = await signIn(stack, login);
  await stack.idp.setAccessTokens({ seconds: 3600 });
  const expired = `SELECT FROM broker.grants WHERE ${OWNED} AND usable_until < now()`;
  await eventually(async () => (await stack.sql(expired, [login])).length === 1);

  assert.deepEqual(await race(mcp.token, login, whoIs), Array(CALLS).fill(login));
  assert.equal(await refreshesFor(login), 1);
  const served =
    'tenantgate_http_requests_total{listener="internal",route="/internal/tokens",status="200"}';
  for (const replica of [1, 2]) assert.ok(await metricOf(stack, 'token-broker', served, replica));
});

test('a provider outage keeps the grant, and the error says to try again', async (t) => {
  const login = await newMember(stack);
  const { mcp } = await signIn(stack, login);
  await expireGrant(stack, login);
  await stack.idp.failTokenEndpoint();
  t.after(() => stack.idp.restoreTokenEndpoint());

  for (const error of await race(mcp.token, login, (one) => one.error('get_current_user'))) {
    assert.deepEqual([error.code, error.retryable], ['TEMPORARILY_UNAVAILABLE', true]);
  }
  await stack.idp.restoreTokenEndpoint();
  assert.equal(await whoIs(mcp), login);
});

test('the lease of a replica that died lapses, and another refreshes', async () => {
  const login = await newMember(stack);
  const { mcp } = await signIn(stack, login);
  const [{ lapse }] = await stack.sql(
    `UPDATE broker.grants SET usable_until = now(), lease_until = now() + interval '0.5 s'
     WHERE ${OWNED} RETURNING lease_until AS lapse`,
    [login],
  );
  assert.equal(await whoIs(mcp), login);
  assert.ok((await grantsOf(stack, login))[0].refreshed_at >= lapse);
});

test('a lease is kept for as long as saving takes, and lost when it is not renewed', async (t) => {
  const [saving, orphaned] = [await newMember(stack), await newMember(stack)];
  const [first, second] = [await signIn(stack, saving), await signIn(stack, orphaned)];
  const [{ id }] = await grantsOf(stack, saving);
  // With the pauses between them, these attempts outlast the silence that ends a lease.
  await stack.sql(`CREATE SEQUENCE broker.attempts;
    CREATE FUNCTION broker.balk() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
    BEGIN IF nextval('broker.attempts') <= 35 THEN RAISE 'not now'; END IF; RETURN new; END $$;
    CREATE TRIGGER balk BEFORE UPDATE OF sealed_tokens ON broker.grants
      FOR EACH ROW WHEN (old.id = '${id}') EXECUTE FUNCTION broker.balk()`);
  t.after(() => stack.sql('DROP FUNCTION broker.balk CASCADE; DROP SEQUENCE broker.attempts'));
  await expireGrant(stack, saving);
  await stack.sql(
    `UPDATE broker.grants SET usable_until = now(), lease_until = now() + interval '1 hour'
     WHERE ${OWNED}`,
    [orphaned],
  );

  const answers = await Promise.all([first, first, second].map(({ mcp }) => whoIs(mcp)));
  assert.deepEqual(answers, [saving, saving, orphaned]);
  assert.equal(await refreshesFor(saving), 1);
});

test('a refresh whose answer was never saved costs a link, and signs nobody out', async () => {
  const login = await newMember(stack);
  const { mcp, browser } = await signIn(stack, login);
  // A replica took the lease and spent the refresh token, and then died.
  const [refresh_token] = await stack.idp.issued({ account: login, type: 'refresh_token' });
  const spent = await stack.idp.post('/token', { grant_type: 'refresh_token', refresh_token });
  assert.notEqual(spent.json.refresh_token, refresh_token);
  await stack.sql(
    `UPDATE broker.grants SET usable_until = now(), lease_until = now() WHERE ${OWNED}`,
    [login],
  );

  assertConnected(await browser.walk(await linkFrom(mcp), { login }));
  assert.equal(await whoIs(mcp), login);
  assert.equal((await grantsOf(stack, login))[0].is_in_doubt, false);
});

test('a grant is in doubt only after an answer that may have held new tokens', async (t) => {
  const { login, mcp } = await withNotes();
  await expireGrant(stack, login);
  notes.during(t, { tokenReply: notes.tokenReply });
  for (const [status, inDoubt] of [[429, false], [503, true], [429, true], [200, false]]) {
    notes.tokenReply = (json) => (status === 200 ? { json } : { status });
    await mcp.call(NOTES_TOOL);
    assert.equal((await grantsOf(stack, login))[0].is_in_doubt, inDoubt, `after ${status}`);
  }
});

test('another refusal keeps the grant, yet lets the user replace it', async (t) => {
  const [replaced, restored] = [await withNotes(), await withNotes()];
  notes.during(t, { tokenReply: () => ({ status: 400, json: { error: 'invalid_scope' } }) });
  const before = notes.tokenRequests().length;
  for (const { login, mcp } of [replaced, restored]) {
    await expireGrant(stack, login);
    await linkFrom(mcp, NOTES_TOOL);
  }
  const link = await linkFrom(replaced.mcp, NOTES_TOOL);
  assert.equal(notes.tokenRequests().length, before + 2, 'each is tried once for now');

  notes.tokenReply = (json) => ({ json });
  assertConnected(await replaced.browser.walk(link, { login: replaced.login }));
  await stack.sql(`UPDATE broker.grants SET paused_until = now() WHERE ${OWNED}`, [restored.login]);
  for (const { mcp } of [replaced, restored]) assert.equal(await whoIs(mcp, NOTES_TOOL), 'dora');
});

test('a provider that hangs holds only so many requests, and others go on', async (t) => {
  const { login } = await withNotes();
  const [{ user_id }] = await grantsOf(stack, login);
  await expireGrant(stack, login);
  const fetchToken = (provider) =>
    request(`${stack.address('token-broker', 'internal')}/internal/tokens`, {
      json: { user_id, tenant: '', endpoint: 'notes', provider },
      bearer: stack.env.TENANTGATE_GATEWAY_TO_BROKER_KEY,
    });
  const colleague = await signIn(stack, await newMember(stack));
  let release;
  const released = new Promise((resolve) => (release = resolve));
  t.after(release);
  notes.during(t, { tokenReply: (json) => released.then(() => ({ json })) });

  const calls = Array.from({ length: PLACES + 1 }, () => fetchToken('notes'));
  assert.equal((await Promise.race(calls)).status, 503);
  await whoIs(colleague.mcp);
  release();
  const served = (await Promise.all(calls)).filter(({ json }) => json.access_token);
  assert.equal(served.length, PLACES);
});

test('only a clear invalid_grant drops a grant', async (t) => {
  const { login, mcp } = await withNotes();
  await expireGrant(stack, login);
  notes.during(t, { tokenReply: notes.tokenReply });
  for (const reply of [
    { status: 500, json: { error: 'invalid_grant' } },
    { status: 429, json: { error: 'invalid_grant' } },
    { status: 401, json: { error: 'invalid_client' } },
    { status: 400, body: '<html>' },
    { body: '<html>' },
    { json: { token_type: 'Bearer' } },
    { json: { access_token: 'a\r\nX-Added: 1' } },
    { json: { access_token: 'a', token_type: 'DPoP' } },
    { json: { access_token: 'a', padding: 'x'.repeat(300_000) } },
  ]) {
    notes.tokenReply = () => reply;
    const { code } = await mcp.error(NOTES_TOOL);
    assert.equal(code, 'TEMPORARILY_UNAVAILABLE', JSON.stringify(reply).slice(0, 80));
  }
  notes.tokenReply = (json) => ({ json });
  assert.equal(await whoIs(mcp, NOTES_TOOL), 'dora');
});

test('an empty 400 gives a link, and keeps the grant in case a proxy sent it', async (t) => {
  const { login, mcp } = await withNotes();
  await expireGrant(stack, login);
  notes.during(t, { tokenReply: () => ({ status: 400, body: '' }) });
  await linkFrom(mcp, NOTES_TOOL);
  assert.equal((await grantsOf(stack, login)).length, 1);
});

for (const status of [400, 401]) {
  test(`an untied provider’s ${status} invalid_grant gives a link, not a 401`, async (t) => {
    const { login, browser, mcp } = await withNotes();
    await expireGrant(stack, login);
    notes.during(t, { tokenReply: () => ({ status, json: { error: 'invalid_grant' } }) });
    const link = await linkFrom(mcp, NOTES_TOOL);
    assert.deepEqual(await grantsOf(stack, login), []);

    notes.tokenReply = (json) => ({ json });
    assertConnected(await browser.walk(link, { login }));
    assert.equal(await whoIs(mcp, NOTES_TOOL), 'dora');
  });
}

test('a new refresh token replaces the old, which is kept if none comes', async (t) => {
  const { mcp } = await withNotes();
  // One gateway, so that the token refused is always the grant's newest.
  mcp.url = `${stack.address('gateway', 'public')}/mcp/notes`;
  const presentedAfterRejection = async () => {
    notes.revokeAccessTokens();
    assert.equal(await whoIs(mcp, NOTES_TOOL), 'dora');
    return notes.tokenRequests().at(-1).refresh_token;
  };
  const first = await presentedAfterRejection();
  notes.during(t, { tokenReply: (json) => ({ json: { ...json, refresh_token: undefined } }) });
  const second = await presentedAfterRejection();
  assert.notEqual(second, first);
  assert.equal(await presentedAfterRejection(), second);
});

test('a grant with no refresh token asks to be connected again when it expires', async (t) => {
  notes.during(t, { tokenReply: (json) => ({ json: { ...json, refresh_token: undefined } }) });
  const [fresh, stale] = [await withNotes(), await withNotes()];
  await expireGrant(stack, stale.login);
  assert.equal(await whoIs(fresh.mcp, NOTES_TOOL), 'dora');
  await linkFrom(stale.mcp, NOTES_TOOL);
});

test('a sealed grant does not open in another user’s row, or under edited terms', async () => {
  const [owner, thief] = [await newMember(stack), await newMember(stack)];
  const [owners, thiefs] = [await signIn(stack, owner), await signIn(stack, thief)];
  const [{ sealed_tokens, scopes }] = await grantsOf(stack, owner);
  const set = (login, column, value) =>
    stack.sql(`UPDATE broker.grants SET ${column} = $2 WHERE ${OWNED}`, [login, value]);

  await set(thief, 'sealed_tokens', sealed_tokens);
  await linkFrom(thiefs.mcp);
  assert.match(stack.logText('token-broker'), /a grant does not open/);
  await set(owner, 'scopes', `${scopes} reports`);
  await linkFrom(owners.mcp);
  await set(owner, 'scopes', scopes);
  assert.equal(await whoIs(owners.mcp), owner);
});

test('a sealed grant does not open for another tenant of the same user', async () => {
  const login = await newMember(stack);
  await signIn(stack, login);
  const rest = 'tenant_claim, provider, issuer, client_id, resource, scopes, tied_by, sealed_tokens';
  const [{ user_id }] = await stack.sql(
    `INSERT INTO broker.grants
       (user_id, tenant, ${rest})
     SELECT user_id, 'other', ${rest}
     FROM broker.grants WHERE ${OWNED} RETURNING user_id`,
    [login],
  );
  const opens = async (tenant) => {
    const { json } = await request(`${stack.env.TENANTGATE_BROKER_URL}/internal/tokens`, {
      json: { user_id, tenant, endpoint: 'default', provider: 'reports' },
      bearer: stack.env.TENANTGATE_GATEWAY_TO_BROKER_KEY,
    });
    return 'access_token' in json;
  };
  assert.deepEqual([await opens(''), await opens('other')], [true, false]);
});
