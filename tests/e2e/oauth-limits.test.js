// The bounds on what anonymous callers can make the gateway store. Every connection here is to
// loopback; other addresses appear only as text in X-Forwarded-For.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { expectStatus } from './support/http.js';
import {
  certificateAuthority,
  eventually,
  OAuthClient,
  request,
  startStack,
} from './support/index.js';
import {
  assertAccepted,
  assertError,
  assertWorks,
  asVerifier,
  open,
  startSite,
  times,
} from './support/oauth-server.js';

const PER_ADDRESS = 3;
const TOTAL = 10;

const site = await startSite();
const stack = await startStack({ env: { SSL_CERT_FILE: certificateAuthority().file } });
const browser = stack.browser();
const { metadata } = await OAuthClient.discover(stack);
const newClient = (options) => new OAuthClient(stack, metadata, options);
const from = (address) => ({ 'x-forwarded-for': address });

async function count(table) {
  return Number((await stack.sql(`SELECT count(*) FROM gateway.${table}`))[0].count);
}

/** Plays the verifier's part, which spares the browser's dozen requests. */
async function consent(id, subject) {
  const step = async (route, json) => expectStatus(await asVerifier(stack, route, json), 200);
  const issuer = stack.env.STACK_ISSUER;
  const user = await step('sign-ins', { issuer, subject_claim: 'sub', subject });
  await step('authorizations/approve', { id, ...user, claims: {} });
  const { redirect_to: url } = await step('authorizations/complete', { id, ...user });
  return new URL(url).searchParams.get('code');
}

async function eachInParallel(items, act) {
  const queue = items.entries();
  await times(25, async () => {
    for (const [index, item] of queue) await act(item, index);
  });
}

test('with default limits, 500 customers connect from one address at once', async () => {
  const customers = Array.from({ length: 500 }, () => ({ client: newClient() }));
  await eachInParallel(customers, async (customer) => {
    expectStatus(await customer.client.register(), 201);
    customer.attempt = customer.client.begin();
    customer.opened = await request(customer.attempt.url);
    customer.id = assertAccepted(customer.opened);
  });
  for (const table of ['clients', 'authorizations']) {
    const rows = await stack.sql(`SELECT count(*) FROM gateway.${table} GROUP BY address`);
    assert.deepEqual(rows, [{ count: '500' }]);
  }

  await eachInParallel(customers, async ({ client, attempt, opened, id }, index) => {
    const login = `customer-${index}`;
    const byBrowser = async () => {
      const page = await stack.browser().walk(opened.headers.location, { login });
      return page.location.searchParams.get('code');
    };
    const code = await (index % 5 === 0 ? byBrowser() : consent(id, login));
    await assertWorks(stack.mcpUrl, expectStatus(await client.exchange({ ...attempt, code }), 200));
  });
  assert.deepEqual([await count('users'), await count('authorizations')], [500, 0]);
  assert.equal((await stack.sql('SELECT FROM broker.grants')).length, 100);
});

test('an unused registration lasts a week, and a used one as long as its connection', async () => {
  const [unused, used] = await times(2, () => OAuthClient.registered(stack));
  const tokens = await used.tokensFor('alice', { browser });
  const letPass = (days) =>
    stack.sql(`UPDATE gateway.clients SET expires_at = expires_at - interval '${days} days'`);
  await letPass(6);
  assertAccepted(await open(unused));
  await letPass(1);
  assertError(await open(unused), 400, 'invalid_client', /Register again/);
  await letPass(83);
  expectStatus(await used.refresh(tokens.refresh_token), 200);
});

test('a pending request lasts ten minutes', async () => {
  const { location } = (await open(await OAuthClient.registered(stack))).headers;
  const letPass = (minutes) =>
    stack.sql(`UPDATE gateway.authorizations SET expires_at = expires_at - interval '${minutes}m'`);
  await letPass(9);
  assert.equal((await browser.open(location)).status, 200);
  await letPass(1);
  assert.equal((await browser.open(location)).status, 410);
});

test('the sweep deletes what has expired, and nothing else', async () => {
  const client = await OAuthClient.registered(stack);
  await client.revoke((await client.tokensFor('alice', { browser })).access_token);
  await client.refresh((await client.tokensFor('alice', { browser })).refresh_token);
  await stack.sql("INSERT INTO gateway.client_assertions VALUES ('digest', now())");
  const tables = ['clients', 'authorizations', 'client_assertions', 'connections'];
  tables.push('access_tokens', 'refresh_replies', 'revocations');
  for (const table of tables) {
    assert.ok((await count(table)) > 0, table);
    await stack.sql(`UPDATE gateway.${table} SET expires_at = now() - interval '2 days'`);
  }
  // Or the task that records their end could hold them while the first sweep passes.
  await stack.sql("UPDATE gateway.connections SET end_reason = 'expired'");
  const alive = await OAuthClient.registered(stack);
  const tokens = await alive.tokensFor('alice', { browser });
  await open(alive);

  await stack.restart('gateway');
  await eventually(async () => {
    const counts = await times(tables.length, (i) => count(tables[i]));
    assert.deepEqual(counts, [1, 1, 0, 1, 1, 0, 0]);
    return true;
  });
  await assertWorks(stack.mcpUrl, tokens);
});

/** Lowers the limits, and forgets all that earlier tests stored. */
async function withLowLimits(rest) {
  await stack.configure({
    limits: { anonymous_per_address: PER_ADDRESS, anonymous_total: TOTAL },
    oauth: { private_networks: ['127.0.0.1/32'] },
    ...rest,
  });
  await forget();
}

const forget = () => stack.sql('DELETE FROM gateway.clients; DELETE FROM gateway.authorizations');
const register = (address) => newClient().register({}, from(address));

function assertTooMany(reply) {
  assertError(reply, 429, 'too_many_requests', /anonymous_per_address/);
  assert.ok(Number(reply.headers['retry-after']) > 0);
}

async function useUp(address) {
  for (let i = 0; i < PER_ADDRESS; i++) expectStatus(await register(address), 201);
  assertTooMany(await register(address));
}

test('with low limits', async (t) => {
  await withLowLimits();
  t.beforeEach(forget);

  await t.test('an address may leave only so many registrations unused, for a time', async () => {
    await useUp('192.0.2.1');
    expectStatus(await register('192.0.2.2'), 201);
    await stack.sql("UPDATE gateway.clients SET created_at = created_at - interval '10 minutes'");
    expectStatus(await register('192.0.2.1'), 201);
  });

  await t.test('an address may leave only so many requests pending', async () => {
    const client = await OAuthClient.registered(stack);
    const begin = (address) => open(client, {}, from(address));
    const ids = await times(PER_ADDRESS, async () => assertAccepted(await begin('192.0.2.1')));
    assertTooMany(await begin('192.0.2.1'));
    assertAccepted(await begin('192.0.2.2'));
    await consent(ids[0], 'alice');
    assertAccepted(await begin('192.0.2.1'));
  });

  await t.test('customers who finish connecting do not count', async () => {
    for (let i = 0; i <= PER_ADDRESS; i++) {
      await (await OAuthClient.registered(stack)).tokensFor('alice', { browser });
    }
    await useUp('127.0.0.1');
  });

  await t.test('one client does not use up an address, though a few can', async (t) => {
    t.after(() => withLowLimits());
    await withLowLimits({ limits: { anonymous_per_address: PER_ADDRESS } });
    await useUp('192.0.2.1');
    const registerAs = (client_name) => newClient().register({ client_name }, from('192.0.2.1'));
    for (let i = 0; i < 3 * PER_ADDRESS; i++) expectStatus(await registerAs(`App ${i}`), 201);
    assertTooMany(await registerAs('One more'));
  });

  await t.test('documents are not fetched past the limit, whether they work or not', async () => {
    const openAs = ({ url }, address) => open(newClient({ clientId: url }), {}, from(address));
    const [known, missing, unknown] = [site.publish(), site.serve({ status: 404 }), site.publish()];
    assertAccepted(await openAs(known, '192.0.2.1'));
    for (let i = 1; i < PER_ADDRESS; i++) {
      assertError(await openAs(missing, '192.0.2.1'), 400, 'invalid_client');
    }
    assertTooMany(await openAs(unknown, '192.0.2.1'));
    assert.equal(unknown.fetches, 0);
    assertAccepted(await openAs(known, '192.0.2.1'));
    assertAccepted(await openAs(unknown, '192.0.2.2'));
  });

  await t.test('a request that someone has approved is not pushed out', async () => {
    const client = await OAuthClient.registered(stack);
    const { page } = await client.authorize('carol', { stopAt: '/auth/callback/' });
    for (let i = 0; i < TOTAL + 2; i++) assertAccepted(await open(client, {}, from(`192.0.2.${i}`)));
    assert.ok(page.location.pathname.startsWith('/auth/callback/'));
    assert.equal(await count('authorizations WHERE user_id IS NOT NULL'), 1);
  });

  await t.test('an IPv6 /64 is one address', async () => {
    await useUp('2001:db8:0:1::1');
    assertTooMany(await register('2001:db8:0:1:ffff::2'));
    expectStatus(await register('2001:db8:0:2::1'), 201);
  });

  await t.test('what a caller puts before the address that a proxy saw is ignored', async () => {
    await useUp('192.0.2.1');
    assertTooMany(await register('198.51.100.1, 192.0.2.1'));
    assertTooMany(await register('::ffff:192.0.2.1'));
  });

  await t.test('past the total the oldest goes, but never a client in use', async () => {
    const used = await OAuthClient.registered(stack);
    const tokens = await used.tokensFor('alice', { browser });
    const newcomers = [];
    for (let i = 0; i < TOTAL + 2; i++) {
      const client = newClient();
      expectStatus(await client.register({}, from(`192.0.2.${i}`)), 201);
      newcomers.push({ client, id: assertAccepted(await open(client, {}, from(`192.0.2.${i}`))) });
    }
    assert.deepEqual([await count('clients'), await count('authorizations')], [TOTAL + 1, TOTAL]);
    for (const [index, { client, id }] of newcomers.entries()) {
      const shown = await asVerifier(stack, 'authorizations/show', { id });
      const statuses = [(await client.revoke('unknown')).status, shown.status];
      assert.deepEqual(statuses, index < 2 ? [401, 410] : [200, 200]);
    }
    expectStatus(await used.refresh(tokens.refresh_token), 200);
  });

  await t.test('below the total nothing goes, however many have come and gone', async () => {
    const slow = await OAuthClient.registered(stack);
    const id = assertAccepted(await open(slow));
    for (let i = 0; i < TOTAL + 2; i++) {
      await consent(assertAccepted(await open(await OAuthClient.registered(stack))), 'bob');
    }
    assertAccepted(await open(slow));
    assert.ok(await consent(id, 'alice'));
  });
});

test('X-Forwarded-For is not believed from outside trusted_proxies', async () => {
  await withLowLimits({ trusted_proxies: ['198.51.100.0/24'] });
  await useUp('192.0.2.1');
  assertTooMany(await register('192.0.2.2'));
  assertTooMany(await register('192.0.2.2, 198.51.100.1'));
});
