// A connection's life and its end, as two replicas of the gateway see them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import pg from 'pg';
import { expectStatus } from './support/http.js';
import { eventually, OAuthClient, startStack } from './support/index.js';
import {
  assertDead,
  assertError,
  assertWorks,
  digest,
  listTools,
  onReplica,
  times,
} from './support/oauth-server.js';
import { raceAt } from './support/race.js';
import { relayDatabase } from './support/relay.js';

const DAY = 86400;

const stack = await startStack({ replicas: 2 });
const relay = await relayDatabase(stack, 'gateway-2');
const browser = stack.browser();
const client = await OAuthClient.registered(stack);
const replicas = [1, 2].map((replica) => onReplica(stack, client, replica));
const [first, second] = replicas;

const authorize = () => client.authorize('alice', { browser });
const refreshed = async (tokens, on = client) =>
  expectStatus(await on.refresh(tokens.refresh_token), 200);
const statusOn = async ({ mcpUrl }, tokens) => (await listTools(mcpUrl, tokens.access_token)).status;

/** Shows that the tokens work, which also puts them in both replicas' caches. */
async function assertAlive(tokens) {
  for (const { mcpUrl } of replicas) await assertWorks(mcpUrl, tokens);
  return tokens;
}

/** A new connection's tokens, with its `id` and `authorization`. */
async function connect() {
  const authorization = await authorize();
  const tokens = expectStatus(await client.exchange(authorization), 200);
  const [{ id }] = await stack.sql('SELECT id FROM gateway.connections WHERE code_digest = $1', [
    digest(authorization.code),
  ]);
  return { ...tokens, id, authorization };
}

const untilRefused = (tokens) =>
  times(2, (i) => eventually(async () => (await statusOn(replicas[i], tokens)) === 401));

async function assertEnded(tokens) {
  await untilRefused(tokens);
  assertError(await client.refresh(tokens.refresh_token), 400, 'invalid_grant');
}

/** Returns once both replicas have seen all that was committed before the call. */
async function untilPolled() {
  const marker = await assertAlive(await connect());
  await client.revoke(marker.access_token);
  await untilRefused(marker);
}

/** Makes a connection, its tokens and its stored replies older. */
function letPass(seconds, { id }) {
  const earlier = (column) => `${column} = ${column} - $2 * interval '1 second'`;
  return stack.sql(
    `WITH a AS (UPDATE gateway.access_tokens SET ${earlier('expires_at')} WHERE connection_id = $1),
       r AS (UPDATE gateway.refresh_replies SET ${earlier('expires_at')} WHERE connection_id = $1)
     UPDATE gateway.connections SET ${['expires_at', 'created_at', 'refreshed_at'].map(earlier)}
     WHERE id = $1`,
    [id, seconds],
  );
}

test('a replayed code revokes every token that came of it', async () => {
  const tokens = await assertAlive(await connect());
  const next = await assertAlive(await refreshed(tokens));
  assertError(await second.exchange(tokens.authorization), 400, 'invalid_grant', /used before/);
  await assertEnded(next);
  await assertEnded(tokens);
});

test('a replay is recognized long after the code would have expired', async () => {
  const tokens = await connect();
  await letPass(DAY, tokens);
  const next = await assertAlive(await refreshed(tokens));
  assertError(await client.exchange(tokens.authorization), 400, 'invalid_grant');
  await assertEnded(next);
});

test('someone who only saw a code cannot end its connection', async () => {
  const tokens = await connect();
  const guess = { code_verifier: 'v'.repeat(43) };
  assertError(await client.exchange(tokens.authorization, guess), 400, 'invalid_grant');
  await assertAlive(await refreshed(tokens));
});

/** Sends requests to both replicas, and lets them at the connection only when many are waiting. */
const race = (condition, send) =>
  raceAt(stack, { rows: `gateway.connections WHERE ${condition}`, count: 12 }, () =>
    times(12, (i) => send(replicas[i % 2])),
  );

async function transaction(t) {
  const session = new pg.Client(stack.env.TENANTGATE_DATABASE_URL);
  await session.connect();
  t.after(() => session.end());
  await session.query('BEGIN');
  return session;
}

test('of 12 redemptions racing over two replicas one wins, and the rest are replays', async () => {
  const authorization = await authorize();
  const replies = await race(`code_digest = '${digest(authorization.code)}'`, (replica) =>
    replica.exchange(authorization),
  );
  const [winner, ...losers] = replies.sort((a, b) => a.status - b.status);
  for (const reply of losers) assertError(reply, 400, 'invalid_grant');
  await assertEnded(expectStatus(winner, 200));
});

test('a code lasts a minute', async () => {
  const redeemAfter = async (seconds) => {
    const authorization = await authorize();
    await stack.sql(
      `UPDATE gateway.connections SET expires_at = expires_at - $2 * interval '1 second'
       WHERE code_digest = $1`,
      [digest(authorization.code), seconds],
    );
    return client.exchange(authorization);
  };
  expectStatus(await redeemAfter(40), 200);
  assertError(await redeemAfter(60), 400, 'invalid_grant', /expired/);
});

test('each refresh gives two new tokens, and calls in flight keep their old one', async () => {
  const chain = [await connect()];
  for (const replica of [first, second, first]) chain.push(await refreshed(chain.at(-1), replica));
  assert.equal(new Set(chain.flatMap((one) => [one.access_token, one.refresh_token])).size, 8);
  for (const tokens of chain) await assertAlive(tokens);

  const kept = (await stack.dump()) + stack.logText();
  assert.ok(kept.includes(digest(chain[0].access_token)));
  const secrets = chain.flatMap((one) => [one.access_token, ...one.refresh_token.split('.')]);
  for (const secret of [chain[0].authorization.code, ...secrets]) assert.ok(!kept.includes(secret));
});

test('12 refreshes racing over two replicas all get one successor', async () => {
  const tokens = await connect();
  const replies = await race(`id = '${tokens.id}'`, (replica) => refreshed(tokens, replica));
  for (const reply of replies) assert.deepEqual(reply, replies[0]);
  await assertAlive(replies[0]);
  await assertAlive(await refreshed(replies[0]));
});

test('a spent refresh token repeats its reply for a minute, then ends the connection', async () => {
  const tokens = await connect();
  const next = await assertAlive(await refreshed(tokens, first));
  await letPass(40, tokens);
  assert.deepEqual(await refreshed(tokens, second), next);
  await letPass(20, tokens);
  assertError(await second.refresh(tokens.refresh_token), 400, 'invalid_grant', /used before/);
  await assertEnded(next);
});

test('a late repeat gets the newest tokens, never ones that are spent', async () => {
  const tokens = await connect();
  const newest = await refreshed(await refreshed(tokens));
  assert.deepEqual(await refreshed(tokens), newest);
});

test('a connection keeps only its newest access tokens', async () => {
  const connection = await connect();
  let tokens = connection;
  for (let i = 0; i < 20; i++) tokens = await refreshed(tokens);
  const kept = 'SELECT FROM gateway.access_tokens WHERE connection_id = $1';
  assert.equal((await stack.sql(kept, [connection.id])).length, 16);
  await assertAlive(tokens);
});

test('reuse is recognized however many refreshes ago the token was spent', async () => {
  const tokens = await connect();
  const latest = await assertAlive(await refreshed(await refreshed(await refreshed(tokens))));
  await stack.sql('DELETE FROM gateway.refresh_replies');
  assertError(await client.refresh(tokens.refresh_token), 400, 'invalid_grant');
  await assertEnded(latest);
});

test('a repeat whose reply is under an unknown key is put off, and ends nothing', async () => {
  const tokens = await connect();
  const next = await refreshed(tokens);
  assert.deepEqual(await refreshed(tokens), next);
  const rekey = "UPDATE gateway.refresh_replies SET sealed_reply = 'f' || sealed_reply WHERE connection_id = $1";
  await stack.sql(rekey, [tokens.id]);
  assertError(await client.refresh(tokens.refresh_token), 503, 'temporarily_unavailable');
  await assertAlive(await refreshed(next));
});

test('a connection whose time of sign-in makes no sense is refused', async () => {
  const tokens = await assertAlive(await connect());
  await stack.sql("UPDATE gateway.connections SET signed_in_at = '1969-01-01' WHERE id = $1", [tokens.id]);
  await assertDead(first.mcpUrl, await refreshed(tokens));
});

test('the grace period does not outlast the connection', async () => {
  const tokens = await connect();
  await client.revoke((await refreshed(tokens)).refresh_token);
  assertError(await client.refresh(tokens.refresh_token), 400, 'invalid_grant');
});

test("another client can neither use nor revoke a connection's tokens", async () => {
  const tokens = await connect();
  const other = await OAuthClient.registered(stack);
  assertError(await other.refresh(tokens.refresh_token), 400, 'invalid_grant');
  assertError(await other.exchange(tokens.authorization), 400, 'invalid_grant');
  for (const token of [tokens.access_token, tokens.refresh_token, 'unknown']) {
    expectStatus(await other.revoke(token), 200);
  }
  await assertAlive(tokens);
  await assertAlive(await refreshed(tokens));
});

test('an access token lasts 15 minutes, even in a cache, and a refresh follows it', async () => {
  const tokens = await connect();
  await letPass(895, tokens);
  await assertAlive(tokens);
  await untilRefused(tokens);
  await assertAlive(await refreshed(tokens));
});

test('a connection ends when it is idle for 30 days', async () => {
  const tokens = await connect();
  await letPass(29 * DAY, tokens);
  const next = await refreshed(tokens);
  await letPass(30 * DAY, tokens);
  await assertEnded(next);
});

test('a connection ends after 90 days however busy, and no token outlasts it', async () => {
  const connection = await connect();
  let tokens = connection;
  for (const seconds of [29 * DAY, 29 * DAY, 29 * DAY, 3 * DAY - 600]) {
    await letPass(seconds, connection);
    tokens = await refreshed(tokens);
  }
  assert.ok(tokens.expires_in > 0 && tokens.expires_in <= 600, `${tokens.expires_in}`);
  await letPass(600, connection);
  await assertEnded(tokens);
});

test('a second authorization does not sign out the first, nor does its end', async () => {
  const laptop = await assertAlive(await connect());
  const desktop = await assertAlive(await client.tokensFor('alice'));
  await client.revoke(desktop.refresh_token);
  await assertEnded(desktop);
  await assertAlive(laptop);
  await assertAlive(await refreshed(laptop));
});

test("revoking a refresh token ends all at once, and reaches the other's warm cache", async () => {
  const tokens = await assertAlive(await connect());
  expectStatus(await first.revoke(tokens.refresh_token, { token_type_hint: 'access_token' }), 200);
  await assertDead(first.mcpUrl, tokens);
  await assertEnded(tokens);
  expectStatus(await first.revoke(tokens.refresh_token), 200);
});

test('revoking an access token ends only that token', async () => {
  const tokens = await assertAlive(await connect());
  const next = await assertAlive(await refreshed(tokens));
  expectStatus(await second.revoke(tokens.access_token), 200);
  await assertDead(second.mcpUrl, tokens);
  await untilRefused(tokens);
  await assertAlive(next);
  await assertAlive(await refreshed(next));
});

const END = `WITH ended AS (UPDATE gateway.connections SET end_reason = 'test' WHERE id = $1)
  INSERT INTO gateway.revocations (owner) VALUES ($1::text)`;

test('a revocation that commits after a later one is not missed', async (t) => {
  const tokens = await assertAlive(await connect());
  const slow = await transaction(t);
  await slow.query(END, [tokens.id]);
  await untilPolled();
  await assertAlive(tokens);
  await slow.query('COMMIT');
  await assertEnded(tokens);
});

test('more revocations at once than a poll reads are not missed', async () => {
  const tokens = await assertAlive(await connect());
  await stack.sql(
    `INSERT INTO gateway.revocations (owner) SELECT gen_random_uuid() FROM generate_series(1, 3000);
     ${END.replaceAll('$1', `'${tokens.id}'`)}`,
  );
  await assertEnded(tokens);
});

test('a cache fill that began before a revocation is discarded', async () => {
  const tokens = await connect();
  const marker = await assertAlive(await connect());
  const answered = relay.holdAnswerTo(digest(tokens.access_token));
  const early = statusOn(second, tokens);
  const release = await answered;
  await first.revoke(tokens.refresh_token);
  await first.revoke(marker.refresh_token);
  await untilRefused(marker);
  release();
  assert.equal(await early, 200);
  await assertDead(second.mcpUrl, tokens);
});

test('a slow answer from the database does not let a token outlive its expiry', async () => {
  const tokens = await connect();
  const row = [digest(tokens.access_token)];
  const shorten = `UPDATE gateway.access_tokens SET expires_at = now() + '2 s' WHERE digest = $1`;
  const live = 'SELECT FROM gateway.access_tokens WHERE digest = $1 AND expires_at > now()';
  await stack.sql(shorten, row);
  const answered = relay.holdAnswerTo(row[0]);
  const early = statusOn(second, tokens);
  const release = await answered;
  await eventually(async () => (await stack.sql(live, row)).length === 0);
  release();
  await early;
  assert.equal(await statusOn(second, tokens), 401);
});

test('a replica that cannot poll answers 503, and recovers with nobody signed out', async (t) => {
  const kept = await assertAlive(await connect());
  const revoked = await assertAlive(await connect());
  t.after(() => relay.mend());
  relay.cut();
  await assertWorks(second.mcpUrl, kept);
  await first.revoke(revoked.refresh_token);
  assertError(await second.refresh(kept.refresh_token), 503, 'temporarily_unavailable');

  await eventually(async () => (await statusOn(second, kept)) !== 200);
  for (const tokens of [kept, revoked]) {
    const { status, headers } = await listTools(second.mcpUrl, tokens.access_token);
    assert.deepEqual([status, headers['www-authenticate']], [503, undefined]);
    assert.ok(Number(headers['retry-after']) > 0);
  }
  await assertWorks(first.mcpUrl, kept);

  // As a sweep would have, had the outage been long.
  await stack.sql('DELETE FROM gateway.revocations');
  relay.mend();
  await eventually(async () => (await statusOn(second, kept)) === 200);
  await assertDead(second.mcpUrl, revoked);
  await assertAlive(await refreshed(kept, second));
});

test("a connection's first use is stored at once, and a later one with the next batch", async () => {
  const own = await OAuthClient.registered(stack);
  const tokens = await own.tokensFor('returning');
  const where = 'WHERE user_id = (SELECT id FROM gateway.users WHERE subject = $1)';
  const isRecent = async () => {
    const sql = `SELECT used_at > now() - interval '1 hour' AS recent FROM gateway.connections ${where}`;
    return (await stack.sql(sql, ['returning']))[0].recent;
  };
  assert.equal(await isRecent(), null);
  await assertWorks(first.mcpUrl, tokens);
  assert.equal(await isRecent(), true);

  // A new token is in no cache, so its look-up notes a use.
  const renewed = expectStatus(await own.refresh(tokens.refresh_token), 200);
  await stack.sql(`UPDATE gateway.connections SET used_at = now() - interval '1 day' ${where}`, ['returning']);
  await assertWorks(first.mcpUrl, renewed);
  await eventually(isRecent);
});
