// Collecting a grant, and who may finish doing so.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { parse, stringify } from 'yaml';
import { OAuthClient, request, signIn, startStack } from './support/index.js';
import { startOidcDouble } from './support/oidc-double.js';
import { raceAt } from './support/race.js';
import {
  assertConnected,
  assertErrorPage,
  atConsent,
  denyAtProvider,
  flowsOf,
  grantsOf,
  isAtProvider,
  linkFrom,
  loggedFor,
  metricOf,
  newMember,
  OWNED,
  PROVIDER_CALLBACK,
  stopAtQuestion,
  whoIs,
  withoutGrant,
  withQuery,
} from './support/trips.js';

const notes = await startOidcDouble();
const stack = await startStack({ overlay: notes.asProvider('notes') });
const client = await OAuthClient.registered(stack);

const codesRedeemed = () => stack.idp.tokenRequests({ client: 'report-api' });
const signedInBob = async () => (await atConsent(client, 'bob')).browser;

/** Where someone's link leads, up to the redirect to a path. */
async function follow({ browser, link, login }, stopAt) {
  const page = await browser.walk(link, { login, stopAt });
  return page.location ?? assert.fail(`no redirect to ${stopAt}: ${page}`);
}

async function assertNothingStored({ login, mcp }) {
  assert.deepEqual(await grantsOf(stack, login), []);
  assert.deepEqual(await grantsOf(stack, 'bob'), []);
  await linkFrom(mcp);
}

test('connecting collects the tied grant, so the first call works', async () => {
  const login = await newMember(stack);
  const { mcp } = await signIn(stack, login);
  assert.equal(await whoIs(mcp), login);
  assert.deepEqual(await flowsOf(stack, login), []);

  const before = await codesRedeemed();
  assert.equal(await whoIs((await signIn(stack, login)).mcp), login);
  assert.equal(await codesRedeemed(), before, 'a second connection uses the same grant');
});

test('denied at the provider, sign-in succeeds and a link collects the grant later', async () => {
  const { mcp, link, login } = await withoutGrant(stack);
  assert.match(link, new RegExp(`^${stack.url}/auth/connect\\?link=[0-9a-f]{32}$`));
  assert.equal(await linkFrom(mcp), link);

  assertConnected(await stack.browser().walk(link, { login }));
  assert.equal(await whoIs(mcp), login);
});

test('with the provider down, sign-in succeeds, and its link says that it failed', async (t) => {
  const login = await newMember(stack);
  const { browser } = await atConsent(client, login);
  await stack.idp.failTokenEndpoint();
  t.after(() => stack.idp.restoreTokenEndpoint());

  const { mcp } = await signIn(stack, login, { browser });
  const link = await linkFrom(mcp);
  assertErrorPage(await browser.walk(link, { login }), 502, 'connect_failed');
  await stack.idp.restoreTokenEndpoint();
  assertConnected(await browser.walk(link, { login }));
  assert.equal(await whoIs(mcp), login);
});

test('with the broker down, sign-in succeeds and calls are retryable', async () => {
  const login = await newMember(stack);
  await stack.stop('token-broker');
  const { mcp } = await signIn(stack, login);
  const { code } = await mcp.error('get_current_user');
  await stack.start('token-broker');
  assert.equal(code, 'TEMPORARILY_UNAVAILABLE');
  await linkFrom(mcp);
});

test('cancelling, here or at the provider, connects nothing', async () => {
  const alice = await withoutGrant(stack);
  for (const decide of [() => 'deny', denyAtProvider]) {
    const page = await alice.browser.walk(alice.link, { login: alice.login, decide });
    assert.match(String(page), /^200 .*Not connected/);
  }
  await assertNothingStored(alice);
});

test('Bob opening Alice’s link gets user_mismatch, and she can still use it', async () => {
  const alice = await withoutGrant(stack);
  const bob = stack.browser();
  const refused = await bob.walk(alice.link, { login: 'bob' });
  assertErrorPage(refused, 403, 'user_mismatch');
  assert.ok(!refused.text.includes(alice.login), 'the page does not say whose link it is');

  const herForm = (await alice.browser.open(alice.link)).form('decision');
  assertErrorPage(await bob.submit(herForm, { decision: 'allow' }), 403, 'user_mismatch');
  assert.deepEqual(await flowsOf(stack, alice.login), []);
  await assertNothingStored(alice);

  const loginPage = await bob.submit(refused.form('return_to'));
  assertConnected(await bob.walk(loginPage, { login: alice.login }));
});

for (const [state, browser] of [
  ['signed in', signedInBob],
  ['not yet signed in', () => stack.browser()],
]) {
  test(`Bob, ${state}, finishing Alice’s provider URL destroys the flow`, async () => {
    const alice = await withoutGrant(stack);
    const bob = await browser();
    const providerUrl = await follow(alice, '/idp/');
    assert.equal((await flowsOf(stack, alice.login)).length, 1);
    const before = await codesRedeemed();

    const page = await bob.walk(providerUrl, { login: 'bob' });
    assertErrorPage(page, 403, 'user_mismatch');
    assert.deepEqual(await flowsOf(stack, alice.login), []);
    assertErrorPage(await alice.browser.open(page.url), 410, 'flow_expired');
    assertErrorPage(await alice.browser.walk(providerUrl, alice), 410, 'flow_expired');
    assert.equal(await codesRedeemed(), before, 'Bob’s code was never redeemed');
    await assertNothingStored(alice);
  });
}

test('Alice at the verifier but Bob at the provider gets user_mismatch', async () => {
  const alice = await withoutGrant(stack);
  const { cookies } = alice.browser;
  cookies.all = cookies.all.filter(({ name }) => name.startsWith('tg_'));

  const page = await alice.browser.walk(alice.link, { login: 'bob' });
  assertErrorPage(page, 403, 'user_mismatch');
  assert.match(loggedFor(stack, page, 'token-broker').cause, /another subject/);
  assert.deepEqual(await flowsOf(stack, alice.login), []);
  await assertNothingStored(alice);
});

test('Bob finishing Alice’s trip while she connects gets no code', async () => {
  const login = await newMember(stack);
  const { browser, page } = await atConsent(client, login);
  const { location } = await browser.walk(page, { login, stopAt: '/idp/' });
  const last = await (await signedInBob()).walk(location, { login: 'bob' });
  assertErrorPage(last, 403, 'user_mismatch');
  assert.deepEqual(await stack.sql(`SELECT FROM gateway.connections WHERE ${OWNED}`, [login]), []);
});

test('an untied provider takes any account, but only in the link’s owner’s browser', async () => {
  const login = await newMember(stack);
  const browser = stack.browser(notes.url);
  const { mcp } = await signIn(stack, login, { endpoint: 'notes', browser });
  const link = await linkFrom(mcp, 'notes_get_current_user');
  const callback = await follow({ browser, link, login }, PROVIDER_CALLBACK);

  assertErrorPage(await (await signedInBob()).open(callback), 403, 'user_mismatch');
  assert.deepEqual(await grantsOf(stack, login), []);
  assertConnected(await browser.walk(link, { login }));
  assert.equal(await whoIs(mcp, 'notes_get_current_user'), 'dora');
});

test('the flow id exists only after the callback, and it and the state work once', async () => {
  const alice = await withoutGrant(stack);
  const callback = await follow(alice, PROVIDER_CALLBACK);
  assert.equal((await flowsOf(stack, alice.login))[0].flow_id_digest, null);

  const { location: verify } = await alice.browser.request(callback);
  assertErrorPage(await alice.browser.open(callback), 410, 'flow_expired');
  assert.deepEqual(await grantsOf(stack, alice.login), []);
  const flow = { rows: `broker.flows WHERE ${OWNED}`, values: [alice.login], count: 3 };
  const pages = await raceAt(stack, flow, () => Promise.all([1, 2, 3].map(() => alice.browser.open(verify))));
  assert.deepEqual(pages.map(({ status }) => status).sort(), [200, 410, 410]);
  assert.equal(await whoIs(alice.mcp), alice.login);
});

test('a callback must have its own state, issuer and path', async () => {
  const alice = await withoutGrant(stack);
  const callback = await follow(alice, PROVIDER_CALLBACK);
  const at = (provider) => new URL(`${PROVIDER_CALLBACK}${provider}${callback.search}`, stack.url);
  for (const [url, status, code] of [
    [withQuery(callback, { state: undefined }), 400, 'invalid_request'],
    [withQuery(callback, { state: 'x'.repeat(8000) }), 410, 'flow_expired'],
    [withQuery(callback, { code: ['a', 'b'] }), 400, 'invalid_request'],
    [withQuery(callback, { iss: undefined }), 400, 'issuer_mismatch'],
    [withQuery(callback, { iss: notes.url }), 400, 'issuer_mismatch'],
    [withQuery(at('notes'), { iss: notes.url }), 410, 'flow_expired'],
    [at('unknown'), 410, 'flow_expired'],
  ]) {
    assertErrorPage(await alice.browser.open(url), status, code);
  }
  await assertNothingStored(alice);
  assertConnected(await alice.browser.open(callback));
});

test('a code from another flow is useless, by PKCE', async () => {
  const alice = await withoutGrant(stack);
  const first = await follow(alice, PROVIDER_CALLBACK);
  const second = await follow(alice, PROVIDER_CALLBACK);
  const swapped = withQuery(first, { code: second.searchParams.get('code') });
  assertErrorPage(await alice.browser.open(swapped), 502, 'connect_failed');
  await assertNothingStored(alice);
  assertConnected(await alice.browser.open(second));
});

test('/auth/verify takes one well-formed flow_id, and nothing else from the request', async () => {
  const alice = await withoutGrant(stack);
  const verify = await follow(alice, '/auth/verify');
  const id = verify.searchParams.get('flow_id');
  for (const bad of [undefined, '', [id, id], `${stack.url}/x`, 'a b', 'a'.repeat(257)]) {
    const page = await alice.browser.open(withQuery(verify, { flow_id: bad }));
    assertErrorPage(page, 400, 'invalid_request');
  }
  const unknown = withQuery(verify, { flow_id: 'a'.repeat(256) });
  assertErrorPage(await alice.browser.open(unknown), 410, 'flow_expired');

  const page = await alice.browser.request(withQuery(verify, { next_uri: `${notes.url}/next` }));
  assertConnected(page);
  assert.equal(page.location, undefined);
  assert.ok(!page.html.includes(id));
});

test('a user_id in the query does not make Bob Alice', async () => {
  const alice = await withoutGrant(stack);
  const verify = await follow(alice, '/auth/verify');
  const [{ user_id }] = await flowsOf(stack, alice.login);
  const page = await (await signedInBob()).open(withQuery(verify, { user_id }));
  assertErrorPage(page, 403, 'user_mismatch');
  await assertNothingStored(alice);
});

test('/auth/verify without a session signs in first, then finishes', async () => {
  const alice = await withoutGrant(stack);
  const verify = await follow(alice, '/auth/verify');
  const browser = stack.browser();
  const page = await browser.open(verify);
  assert.ok(isAtProvider(page) && page.form('login'), String(page));
  assert.deepEqual(await grantsOf(stack, alice.login), []);
  assertConnected(await browser.walk(page, alice));
});

test('flows and links expire', async () => {
  const alice = await withoutGrant(stack);
  const steps = [await follow(alice, PROVIDER_CALLBACK), await follow(alice, '/auth/verify')];
  for (const table of ['flows', 'links']) {
    await stack.sql(`UPDATE broker.${table} SET expires_at = now() WHERE ${OWNED}`, [alice.login]);
  }
  for (const step of steps) assertErrorPage(await alice.browser.open(step), 410, 'flow_expired');
  assertErrorPage(await alice.browser.open(alice.link), 410, 'link_expired');

  const fresh = await linkFrom(alice.mcp);
  assert.notEqual(fresh, alice.link);
  assertConnected(await alice.browser.walk(fresh, alice));
});

test('a link’s form needs its token, and one user’s open flows are bounded', async () => {
  const { browser, link, login } = await withoutGrant(stack);
  const form = (await browser.walk(link, { login, decide: stopAtQuestion })).form('decision');
  assertErrorPage(await browser.submit(form, { decision: 'allow', csrf: '' }), 403, 'form_expired');
  for (let i = 0; i < 25; i++)
    await browser.submit(form, { decision: 'allow' }, { stopAt: '/idp' });
  assert.equal((await flowsOf(stack, login)).length, 21);
});

test('a broker that lacks the flow’s endpoint cannot check the tenant, so it refuses', async () => {
  const alice = await withoutGrant(stack);
  const flow_id = (await follow(alice, '/auth/verify')).searchParams.get('flow_id');
  const [{ user_id }] = await stack.sql(
    `UPDATE broker.flows SET endpoint = 'added-in-a-roll-out' WHERE ${OWNED} RETURNING user_id`,
    [alice.login],
  );
  const reply = await request(`${stack.env.TENANTGATE_BROKER_URL}/internal/flows/confirm`, {
    json: { flow_id, user_id },
    bearer: stack.env.TENANTGATE_VERIFIER_TO_BROKER_KEY,
  });
  assert.equal(reply.status, 503);
  await assertNothingStored(alice);
});

test('a provider that says it is down, or a code that does not open, is an outage', async () => {
  const alice = await withoutGrant(stack);
  const series = 'tenantgate_grant_collections_total{provider="reports",outcome="unavailable"}';
  const [outages, redeemed] = [await metricOf(stack, 'token-broker', series), await codesRedeemed()];

  const down = withQuery(await follow(alice, PROVIDER_CALLBACK), { code: undefined, error: 'temporarily_unavailable' });
  assertErrorPage(await alice.browser.open(down), 502, 'connect_failed');
  const verify = await follow(alice, '/auth/verify');
  await stack.sql(`UPDATE broker.flows SET sealed_code = sealed_attempt WHERE ${OWNED}`, [alice.login]);
  assertErrorPage(await alice.browser.open(verify), 502, 'connect_failed');

  assert.deepEqual([await metricOf(stack, 'token-broker', series), await codesRedeemed()], [outages + 2, redeemed]);
  assertConnected(await alice.browser.walk(alice.link, alice));
});

test('a code is not kept while its provider cannot be asked how it names itself', async () => {
  const person = { login: await newMember(stack), browser: stack.browser(notes.url) };
  const { mcp } = await signIn(stack, person.login, { endpoint: 'notes', browser: person.browser });
  person.link = await linkFrom(mcp, 'notes_get_current_user');
  const callback = await follow(person, PROVIDER_CALLBACK);
  const [{ handler }, redeemed] = [notes.server, notes.tokenRequests().length];
  notes.server.handler = () => ({ status: 503 });
  await stack.restart('token-broker'); // It forgets the discovery document.
  const { location: verify } = await person.browser.open(callback, { stopAt: '/auth/verify' });
  notes.server.handler = handler;

  assertErrorPage(await person.browser.open(verify), 502, 'connect_failed');
  assert.equal(notes.tokenRequests().length, redeemed);
  assertConnected(await person.browser.walk(person.link, person));
});

test('a verifier that lacks a link’s provider or endpoint asks to try again', async () => {
  const { browser, link, login } = await withoutGrant(stack);
  async function assertPutOff(cause) {
    const page = await browser.open(link);
    assertErrorPage(page, 503, 'temporarily_unavailable');
    assert.match(loggedFor(stack, page).cause, cause);
  }
  assert.equal((await browser.open(link)).status, 200);
  await stack.sql(`UPDATE broker.links SET provider = 'added-in-a-roll-out' WHERE ${OWNED}`, [login]);
  await assertPutOff(/the provider is not in this replica's config/);

  const config = parse(readFileSync(stack.env.TENANTGATE_CONFIG, 'utf8'));
  delete config.endpoints.default;
  writeFileSync(stack.env.TENANTGATE_CONFIG, stringify(config));
  await stack.restart('user-verifier');
  await assertPutOff(/the endpoint is not in this replica's config/);
});
