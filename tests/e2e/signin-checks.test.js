// What the verifier demands of a sign-in callback and its ID token.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SignJWT, UnsecuredJWT } from 'jose';
import { OAuthClient, startStack } from './support/index.js';
import { CLIENT_ID, newSigningKey, signJwt, startOidcDouble } from './support/oidc-double.js';
import {
  assertErrorPage,
  atConsent,
  loggedFor,
  sessionOf,
  SIGN_IN_CALLBACK,
  signedInAs,
  withQuery,
} from './support/trips.js';

/** Each is the tenant claim of an endpoint, so a session keeps them all. */
const KEPT_CLAIMS = Array.from({ length: 12 }, (_, i) => `claim-${i}`);
const byClaim = (claim) => [claim, { user_source: 'other', tools: ['reports/*'], tenant: { claim } }];

const other = await startOidcDouble();
const stack = await startStack({
  overlay: {
    user_sources: { other: other.asSource() },
    backends: { reports: { auth: 'none' } },
    endpoints: {
      other: { user_source: 'other', tools: ['reports/*'] },
      ...Object.fromEntries(KEPT_CLAIMS.map(byClaim)),
    },
  },
});
const client = await OAuthClient.registered(stack, { resource: `${stack.mcpUrl}/other` });
const mainClient = await OAuthClient.registered(stack);

/** Begins a sign-in, and stops short of the callback. */
async function begin(browser = stack.browser(other.url)) {
  const { location } = await browser.open(client.begin().url, { stopAt: SIGN_IN_CALLBACK });
  return { browser, callback: location };
}

const assertSignedIn = (page) => assert.match(String(page), /^200 .*consent: .*Signed in as dora/);

async function assertRefused({ browser, callback }, status, code, cause) {
  const page = await browser.open(callback);
  assertErrorPage(page, status, code);
  assert.equal(sessionOf(browser, 'other'), undefined);
  if (cause) assert.match(loggedFor(stack, page).cause, cause);
  return page;
}

async function signInOnce() {
  const { browser, callback } = await begin();
  assertSignedIn(await browser.open(callback));
  return browser;
}

test('each attempt has its own short state, nonce and PKCE challenge', async () => {
  await signInOnce();
  await signInOnce();
  const visits = other.server.requests.filter(({ path }) => path === '/authorize').slice(-2);
  const [first, second] = visits.map(({ query }) => Object.fromEntries(query));
  assert.equal(first.redirect_uri, `${stack.url}/auth/signin/other/callback`);
  assert.equal(first.code_challenge_method, 'S256');
  for (const name of ['state', 'nonce', 'code_challenge']) {
    assert.match(first[name], /^[\w-]{43}$/);
    assert.notEqual(first[name], second[name]);
  }
});

test('a callback needs the state that this browser began with, and works once', async () => {
  const { browser, callback } = await begin();
  const stranger = await begin();
  const state = callback.searchParams.get('state');
  const before = other.tokenRequests().length;
  for (const bad of [undefined, 'wrong', [state, state]]) {
    const spoiled = withQuery(callback, { state: bad });
    await assertRefused({ browser, callback: spoiled }, 400, 'sign_in_expired');
  }
  await assertRefused({ browser: stranger.browser, callback }, 400, 'sign_in_expired');
  assert.equal(other.tokenRequests().length, before);

  assertSignedIn(await browser.open(callback));
  assertErrorPage(await browser.open(callback), 400, 'sign_in_expired');
});

test('a callback must come to the path of the source that it was begun with', async () => {
  const { browser, callback } = await begin();
  const at = (source) => new URL(`/auth/signin/${source}/callback${callback.search}`, stack.url);
  const atMain = withQuery(at('main'), { iss: stack.env.STACK_ISSUER });
  await assertRefused({ browser, callback: atMain }, 400, 'sign_in_expired');
  await assertRefused({ browser, callback: at('unknown') }, 404, 'not_found');
  assertSignedIn(await browser.open(callback));
});

for (const [fault, changes, cause] of [
  ['another issuer’s iss', { iss: stack.env.STACK_ISSUER }, /iss/],
  ['no iss from a provider that promises one', { iss: undefined }, /iss/],
  ['no code', { code: undefined }, /provider said/],
  ['an error beside its code', { error: 'access_denied' }, /provider said access_denied/],
  ['an error that is not a code', { error: '<b>call us</b>' }, /provider said unreadable/],
]) {
  test(`a callback with ${fault} is refused, and nothing is redeemed`, async () => {
    const { browser, callback } = await begin();
    const before = other.tokenRequests().length;
    const spoiled = { browser, callback: withQuery(callback, changes) };
    assert.doesNotMatch(
      (await assertRefused(spoiled, 403, 'sign_in_failed', cause)).html,
      /call us/,
    );
    assert.equal(other.tokenRequests().length, before);
    await assertRefused({ browser, callback }, 400, 'sign_in_expired');
  });
}

test('a code from another attempt is useless, by PKCE', async () => {
  const [mine, theirs] = [await begin(), await begin()];
  const callback = withQuery(mine.callback, { code: theirs.callback.searchParams.get('code') });
  await assertRefused({ ...mine, callback }, 403, 'sign_in_failed');
  assertSignedIn(await theirs.browser.open(theirs.callback));
});

const now = Math.floor(Date.now() / 1000);
const changed = (changes) => (claims) => signJwt({ ...claims, ...changes }, other.key);
const unknownKey = await newSigningKey();
const withClientSecret = (claims) =>
  new SignJWT(claims)
    .setProtectedHeader({ alg: 'HS256' })
    .sign(Buffer.from(stack.env.SIGN_IN_SECRET));

for (const [fault, idToken, cause] of [
  ['another nonce', changed({ nonce: 'another' }), /nonce/],
  ['no nonce', changed({ nonce: undefined }), /nonce/],
  ['another issuer', changed({ iss: `${other.url}/` }), /issuer/],
  ['another audience', changed({ aud: 'another' }), /audience/],
  ['two audiences and no azp', changed({ aud: [CLIENT_ID, 'another'] }), /another client/],
  ['another azp', changed({ azp: 'another' }), /another client/],
  ['a past expiry', changed({ exp: now - 3600 }), /expired/],
  ['no expiry', changed({ exp: undefined }), /expired/],
  ['a future start', changed({ nbf: now + 3600 }), /not valid yet/],
  ['no signature', (claims) => new UnsecuredJWT(claims).encode(), /not a signed JWT/],
  ['a shared-secret signature', withClientSecret, /algorithm/],
  ['an unpublished key', (claims) => signJwt(claims, unknownKey), /no published key/],
  ['a forged key id', (claims) => signJwt(claims, { ...unknownKey, jwk: other.key.jwk }), /wrong/],
  ['nothing in it', () => undefined, /no ID token/],
]) {
  test(`an ID token with ${fault} is refused`, async (t) => {
    other.during(t, { idToken });
    await assertRefused(await begin(), 403, 'sign_in_failed', cause);
  });
}

test('two audiences will do if azp names us', async (t) => {
  other.during(t, { idToken: changed({ aud: ['another', CLIENT_ID], azp: CLIENT_ID }) });
  await signInOnce();
});

test('a subject must be 1 to 255 bytes, and the log says so', async (t) => {
  other.during(t, { idToken: changed({ sub: 'dora'.padEnd(255, 'a') }) });
  await signInOnce();
  for (const sub of [undefined, '', 'a'.repeat(256), ['dora']]) {
    other.idToken = changed({ sub });
    await assertRefused(await begin(), 500, 'server_error', /claim "sub" of 1 to 255 bytes/);
  }
});

test('long or marked-up claims neither break the cookie nor reach the page as HTML', async (t) => {
  const name = `dora <script>${'😀'.repeat(1000)}`;
  other.during(t, { idToken: changed({ name, email: '😀'.repeat(1000) }) });
  const browser = await signInOnce();
  assert.doesNotMatch(browser.history.at(-1).html, /<script>/);
  assert.ok(sessionOf(browser, 'other').value.length < 4000);
});

test('a session that a browser would drop is refused, and the log says so', async (t) => {
  const withClaimsOf = (bytes) => changed(Object.fromEntries(KEPT_CLAIMS.map((name) => [name, 'a'.repeat(bytes)])));
  other.during(t, { idToken: withClaimsOf(150) });
  await signInOnce();
  other.idToken = withClaimsOf(255);
  await assertRefused(await begin(), 500, 'server_error', /would pass 3900 bytes/);
});

test('a new signing key is fetched at once, and the old one stops working', async (t) => {
  await signInOnce();
  const old = other.key;
  other.key = await newSigningKey();
  await signInOnce();
  other.during(t, { idToken: (claims) => signJwt(claims, old) });
  await assertRefused(await begin(), 403, 'sign_in_failed', /no published key/);
});

test('the real provider’s keys can rotate too', async () => {
  await atConsent(mainClient, 'alice');
  await stack.idp.rotateKeys({ dropOld: true });
  await atConsent(mainClient, 'alice');
});

test('after a provider outage, reloading the callback finishes the sign-in', async (t) => {
  const attempt = await begin();
  other.during(t, { tokenReply: () => ({ status: 503, body: 'down' }) });
  await assertRefused(attempt, 503, 'temporarily_unavailable', /answered 503/);
  other.tokenReply = () => ({ body: ' '.repeat(300_000) });
  await assertRefused(attempt, 503, 'temporarily_unavailable');
  other.tokenReply = (json) => ({ json });
  assertSignedIn(await attempt.browser.open(attempt.callback));
});

test('two tabs can sign in at once, and each returns to its own request', async () => {
  const first = await begin();
  const second = await begin(first.browser);
  const pages = [];
  for (const { browser, callback } of [second, first]) pages.push(await browser.open(callback));
  pages.forEach(assertSignedIn);
  assert.notEqual(pages[0].url.search, pages[1].url.search);
  assert.deepEqual(first.browser.cookies.all, [sessionOf(first.browser, 'other')]);
});

test('abandoned attempts do not pile up', async () => {
  const oldest = await begin();
  let newest;
  for (let i = 0; i < 7; i++) newest = await begin(oldest.browser);
  assert.equal(oldest.browser.cookies.all.length, 5);
  await assertRefused(oldest, 400, 'sign_in_expired');
  assertSignedIn(await newest.browser.open(newest.callback));
});

test('a session is for its own source, and one subject at two sources is two users', async (t) => {
  other.during(t, { subject: 'alice' });
  const { browser, callback } = await begin();
  await browser.open(callback);
  assert.equal(await signedInAs(stack, browser), 'alice');

  sessionOf(browser, 'other').name = 'tg_session_main';
  assert.equal(await signedInAs(stack, browser), undefined);
  await atConsent(mainClient, 'alice');
  assert.equal((await stack.sql(`SELECT FROM gateway.users WHERE subject = 'alice'`)).length, 2);
});
