// The consent page, and what its answer is bound to.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { OAuthClient, REDIRECT_URI, request, signIn, startStack } from './support/index.js';
import { asVerifier } from './support/oauth-server.js';
import { raceAt } from './support/race.js';
import {
  assertErrorPage,
  atConsent,
  newMember,
  PROVIDER_CALLBACK,
  sessionOf,
  stopAtQuestion,
} from './support/trips.js';

const stack = await startStack();
const client = await OAuthClient.registered(stack);
// With their grants collected, "Allow" leads straight back to the client.
for (const login of ['alice', 'bob']) await signIn(stack, login);

const field = (form, name) => new Map(form.fields).get(name);
const answer = ({ browser, page }, values) =>
  browser.submit(page.form('decision'), { decision: 'allow', ...values });

function assertCode(page) {
  assert.ok(page.location?.href.startsWith(`${REDIRECT_URI}?code=`), String(page));
}

test('consent says who, which client, where the code goes and what it may do', async () => {
  const named = await OAuthClient.discover(stack, { redirectUri: 'https://agent.example/back' });
  await named.register({ client_name: '<img src=x> Agent' });
  const { page } = await atConsent(named, 'alice');
  assert.match(page.text, /Allow <img src=x> Agent to use Example Reports\?/);
  assert.doesNotMatch(page.html, /<img src=x>/);
  assert.match(page.text, /Signed in as Alice alice@example.com/);
  assert.match(page.text, /Access goes to agent.example .*not verified/);
  assert.match(page.text, /Make changes.*offline_access/);

  const readOnly = await atConsent(named, 'alice', { params: { scope: 'tools:read' } });
  assert.doesNotMatch(readOnly.page.text, /Make changes/);
});

test('with one user source, the account page goes straight to sign-in', async () => {
  const page = await stack.browser().walk(`${stack.url}/account`, { login: 'alice' });
  assert.match(page.text, /Your assistants Signed in as Alice.* Test client Can make changes/);
});

test('the page cannot be framed or cached, runs no script and leaks no referrer', async () => {
  const { headers } = (await atConsent(client, 'alice')).page;
  assert.match(
    headers.get('content-security-policy'),
    /default-src 'none'.*frame-ancestors 'none'/,
  );
  assert.doesNotMatch(headers.get('content-security-policy'), /script-src/);
  assert.equal(headers.get('x-frame-options'), 'DENY');
  assert.equal(headers.get('cache-control'), 'no-store');
  assert.equal(headers.get('referrer-policy'), 'same-origin');
});

test('consent is asked every time, even of the same person for the same client', async () => {
  const browser = stack.browser();
  for (let round = 0; round < 3; round++) {
    assertCode(await answer(await atConsent(client, 'alice', { browser })));
  }
});

test('denying tells the client, and cannot be taken back', async () => {
  const attempt = await atConsent(client, 'alice');
  const { searchParams } = (await answer(attempt, { decision: 'deny' })).location;
  assert.deepEqual(
    ['error', 'state', 'iss', 'code'].map((name) => searchParams.get(name)),
    ['access_denied', attempt.state, client.metadata.issuer, null],
  );
  assertErrorPage(await answer(attempt), 410, 'request_expired');
});

test('only allow or deny is an answer, and only by POST', async () => {
  const attempt = await atConsent(client, 'alice');
  for (const decision of ['', 'yes', 'ALLOW']) {
    assertErrorPage(await answer(attempt, { decision }), 400, 'invalid_request');
  }
  const form = { ...attempt.page.form('decision'), method: 'GET' };
  assert.ok((await attempt.browser.submit(form, { decision: 'allow' })).form('decision'));
  assertCode(await answer(attempt));
});

test('the form’s token is bound to its session, user, request and form', async () => {
  const attempt = await atConsent(client, 'alice');
  const { browser, page } = attempt;
  const seenBy = (login) => stack.browser().walk(page.url, { login, decide: stopAtQuestion });
  const forms = {
    'another session of hers': (await seenBy('alice')).form('decision'),
    'another user': (await seenBy('bob')).form('decision'),
    'another request': (await atConsent(client, 'alice', { browser })).page.form('decision'),
    'another form': page.form('return_to'),
  };
  const tokens = Object.values(forms).map((form) => field(form, 'csrf'));
  for (const csrf of [...tokens, '', 'junk', sessionOf(browser).value]) {
    for (const decision of ['allow', 'deny']) {
      assertErrorPage(await answer(attempt, { csrf, decision }), 403, 'form_expired');
    }
  }
  assertCode(await answer(attempt));
});

test('a page left open is void once someone else has signed in', async () => {
  const attempt = await atConsent(client, 'alice');
  const { browser, page } = attempt;
  const loginPage = await browser.submit(page.form('return_to'));
  const bobs = await browser.walk(loginPage, { login: 'bob', decide: stopAtQuestion });
  assertErrorPage(await answer(attempt), 403, 'form_expired');
  assertCode(await answer({ browser, page: bobs }));
});

test('an answer from another origin is refused, even with the right token', async () => {
  const { browser, page } = await atConsent(client, 'alice');
  const { action, fields } = page.form('decision');
  const body = new URLSearchParams([...fields, ['decision', 'allow']]);
  const from = (origin) => browser.request(action, { method: 'POST', body, headers: { origin } });
  const otherPort = `http://localhost:${stack.port + 1}`;
  for (const origin of ['https://elsewhere.example', 'null', otherPort, `${stack.url}.example`]) {
    assertErrorPage(await from(origin), 403, 'form_expired');
  }
  assertCode(await from(stack.url));
});

test('an answer with no session leads to sign-in, and approves nothing', async () => {
  const attempt = await atConsent(client, 'alice');
  assert.ok((await answer({ ...attempt, browser: stack.browser() })).form('login'));
  assertCode(await answer(attempt));
});

test('the reply with the code is given once, however many ask at a time', async () => {
  const attempt = await atConsent(client, 'alice');
  const pages = await Promise.all(Array.from({ length: 6 }, () => answer(attempt)));
  assert.deepEqual(pages.map(({ status }) => status).sort(), [303, 410, 410, 410, 410, 410]);
  assertErrorPage(await attempt.browser.open(attempt.page.url), 410, 'request_expired');

  const code = pages.find(({ location }) => location).location.searchParams.get('code');
  assert.equal((await client.exchange({ ...attempt, code })).status, 200);
});

test('after consent, every later step is for that user alone', async () => {
  const login = await newMember(stack);
  const { browser, page } = await atConsent(client, login);
  const bob = stack.browser();
  const bobs = await bob.walk(page.url, { login: 'bob', decide: stopAtQuestion });
  const { location: callback } = await browser.walk(page, { login, stopAt: PROVIDER_CALLBACK });

  for (const decision of ['allow', 'deny']) {
    assertErrorPage(
      await answer({ browser: bob, page: bobs }, { decision }),
      410,
      'request_expired',
    );
  }
  const [{ id: user_id }] = await stack.sql(`SELECT id FROM gateway.users WHERE subject = 'bob'`);
  const complete = `${stack.env.TENANTGATE_GATEWAY_URL}/internal/authorizations/complete`;
  const json = { id: page.url.searchParams.get('request'), user_id };
  const bearer = stack.env.TENANTGATE_VERIFIER_TO_GATEWAY_KEY;
  assert.equal((await request(complete, { json, bearer })).status, 410);

  const last = await browser.open(callback);
  assertCode(last);
  assertErrorPage(await browser.open(last.url), 410, 'flow_expired');
});

test('two completions that race make one code', async () => {
  const id = (await atConsent(client, 'alice')).page.url.searchParams.get('request');
  const [{ id: user_id }] = await stack.sql(`SELECT id FROM gateway.users WHERE subject = 'alice'`);
  const ask = async (step) => (await asVerifier(stack, `authorizations/${step}`, { id, user_id })).status;
  assert.equal(await ask('approve'), 200);
  const at = { rows: 'gateway.authorizations WHERE id = $1', values: [id], count: 2 };
  const statuses = await raceAt(stack, at, () => Promise.all([ask('complete'), ask('complete')]));
  assert.deepEqual(statuses.sort(), [200, 410]);
});

test('a request that has expired cannot be answered', async () => {
  const attempt = await atConsent(client, 'alice');
  const id = attempt.page.url.searchParams.get('request');
  await stack.sql('UPDATE gateway.authorizations SET expires_at = now() WHERE id = $1', [id]);
  assertErrorPage(await answer(attempt), 410, 'request_expired');
});

test('while the gateway is down the page says to try again, and that then works', async () => {
  const attempt = await atConsent(client, 'alice');
  await stack.stop('gateway');
  const page = await answer(attempt);
  await stack.start('gateway');
  assertErrorPage(page, 503, 'temporarily_unavailable');
  assertCode(await answer(attempt));
});
