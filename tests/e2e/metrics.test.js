// What the services count, what they keep out of labels, and how their probes take an outage.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { assertPromtoolPasses, manual, scrape } from '../monitoring/prometheus.js';
import { ROOT } from './support/folders.js';
import {
  eventually,
  newPkce,
  OAuthClient,
  request,
  SERVICES,
  signIn,
  startStack,
} from './support/index.js';
import { A_REPORT } from './support/oauth-server.js';
import { holdAnswers } from './support/reports.js';
import {
  expireGrant,
  metricOf,
  newMember,
  PROVIDER_CALLBACK,
  SIGN_IN_CALLBACK,
  withoutGrant,
  withQuery,
} from './support/trips.js';

const HOSTILE = 'zz_chosen';

const stack = await startStack();

const scrapeAll = () => Promise.all(SERVICES.map((service) => scrape(stack, service)));
const reaches = (service, series, holds) =>
  eventually(async () => holds(await metricOf(stack, service, series)), { what: series });
const exactly = (wanted) => (value) => value === wanted;

/** Makes a function that asserts that an action adds one to an outcome's series. */
const counter = (service, name, labels) => async (outcome, action) => {
  const series = `tenantgate_${name}_total{${labels},outcome="${outcome}"}`;
  const before = (await metricOf(stack, service, series)) ?? 0;
  const result = await action();
  assert.equal(await metricOf(stack, service, series), before + 1, series);
  return result;
};
const countsSignIn = counter('user-verifier', 'sign_ins', 'source="main"');
const countsCode = counter('gateway', 'token_requests', 'grant_type="authorization_code"');
const countsRefresh = counter('gateway', 'token_requests', 'grant_type="refresh_token"');
const countsCollection = counter('token-broker', 'grant_collections', 'provider="reports"');
const countsGrantRefresh = counter('token-broker', 'grant_refreshes', 'provider="reports"');
const countsCall = counter('gateway', 'tool_calls', 'backend="reports",tool="get_current_user"');

/** Goes as far as a callback, and opens that with its parameters changed. */
async function spoilCallback(browser, url, { changes, ...walk }) {
  const { location } = await browser.walk(url, walk);
  return browser.open(withQuery(location, changes));
}

async function connectedWithExpiredGrant() {
  const login = await newMember(stack);
  const { mcp } = await countsCollection('ok', () => signIn(stack, login));
  await expireGrant(stack, login);
  return { login, call: () => mcp.send('tools/call', { name: 'get_current_user' }) };
}

test('failed sign-ins are counted by reason', async () => {
  const client = await OAuthClient.registered(stack);
  await countsSignIn('ok', () => client.authorize('alice'));
  for (const [outcome, changes] of Object.entries({
    expired: { state: HOSTILE },
    denied: { error: 'access_denied' },
    provider_error: { error: HOSTILE },
    issuer_mismatch: { iss: HOSTILE },
    code_refused: { code: HOSTILE },
  })) {
    const walk = { login: 'alice', stopAt: SIGN_IN_CALLBACK, changes };
    await countsSignIn(outcome, () => spoilCallback(stack.browser(), client.begin().url, walk));
  }
});

test('grants that are not collected are counted by reason', async () => {
  const { browser, link, login } = await countsCollection('denied', () => withoutGrant(stack));
  for (const [outcome, changes] of Object.entries({
    provider_error: { error: HOSTILE },
    issuer_mismatch: { iss: HOSTILE },
    code_refused: { code: HOSTILE },
  })) {
    const walk = { login, stopAt: PROVIDER_CALLBACK, changes };
    await countsCollection(outcome, () => spoilCallback(browser, link, walk));
  }
});

test('token requests are counted by reason, theft included', async () => {
  const { client, tokens, browser } = await countsCode('ok', () => signIn(stack, 'alice'));
  const attempt = await client.authorize('alice', { browser });
  await countsCode('pkce_mismatch', () => client.exchange({ ...attempt, ...newPkce() }));
  await countsCode('ok', () => client.exchange(attempt));
  await countsCode('code_replayed', () => client.exchange(attempt));

  const refresh = (overrides) => client.refresh(tokens.refresh_token, overrides);
  await countsRefresh('ok', refresh);
  await countsRefresh('invalid_grant', () => client.refresh(HOSTILE));
  await countsRefresh('invalid_client', () => refresh({ client_id: HOSTILE }));
  await stack.sql('UPDATE gateway.refresh_replies SET expires_at = now()');
  await countsRefresh('refresh_token_reused', refresh);
  await countsRefresh('connection_ended', refresh);
});

test("a provider's outage is a fault, and its refusal is not", async (t) => {
  const faults = () =>
    metricOf(stack, 'gateway', 'tenantgate_tool_call_faults_total{backend="reports"}');
  const { call } = await connectedWithExpiredGrant();
  assert.equal(await faults(), 0);
  await stack.idp.failTokenEndpoint();
  t.after(() => stack.idp.restoreTokenEndpoint());
  await countsGrantRefresh('answer_lost', () => countsCall('temporarily_unavailable', call));
  await stack.idp.restoreTokenEndpoint();
  await countsGrantRefresh('ok', () => countsCall('ok', call));

  const leaver = await connectedWithExpiredGrant();
  await stack.idp.disable(leaver.login);
  await countsGrantRefresh('refused', leaver.call);
  assert.equal(await faults(), 1);
});

test('a request that waits shows as a busy thread', async () => {
  const threads = (kind) => `tenantgate_http_threads_${kind}{listener="internal"}`;
  const { call } = await connectedWithExpiredGrant();
  await stack.idp.holdTokenEndpoint();
  const reply = call();
  await eventually(async () => (await stack.idp.heldRequests()) === 1);
  await reaches('token-broker', threads('busy'), exactly(1));
  await reaches('token-broker', threads('held'), (count) => count > 1);
  assert.equal(await metricOf(stack, 'token-broker', threads('max')), 256);
  await stack.idp.restoreTokenEndpoint();
  await reply;
  await reaches('token-broker', threads('busy'), exactly(0));
});

test('a job under way shows as a busy thread and a connection in use', async (t) => {
  const { mcp } = await signIn(stack, 'alice');
  const answers = await holdAnswers(stack, t);
  await mcp.value('start_report', A_REPORT);
  await answers.blocks(1);
  assert.equal(await metricOf(stack, 'job-worker', 'tenantgate_job_threads_busy'), 1);
  await reaches('job-worker', 'tenantgate_db_pool_connections_in_use{pool="main"}', exactly(1));
  await answers.release();
  await reaches('job-worker', 'tenantgate_job_threads_busy', exactly(0));
});

// The tests above have also sent it as a provider's error, a code, a token and a client id.
test('no label holds a user, or anything that a client chose', async () => {
  const client = await OAuthClient.discover(stack);
  assert.equal((await client.register({ client_name: HOSTILE })).status, 201);
  const login = await newMember(stack);
  const { mcp } = await signIn(stack, login);
  const _meta = { 'io.modelcontextprotocol/clientInfo': { name: HOSTILE, version: HOSTILE } };
  await client.tokensFor(login);
  await client.token({ grant_type: HOSTILE });
  await mcp.send(HOSTILE, { _meta });
  await mcp.send('tools/call', { name: HOSTILE, _meta });
  await mcp.error('get_report_result', { report_id: HOSTILE });
  for (const path of ['/*', '/mcp/*', '/api/reports/*/status', '/auth/signin/*/callback']) {
    await request(stack.url + path.replace('*', HOSTILE));
  }
  await request(`${stack.url}${PROVIDER_CALLBACK}${HOSTILE}?state=${HOSTILE}&error=${HOSTILE}`);
  for (const method of ['PATCH', HOSTILE]) {
    await request(`${stack.address('gateway', 'public')}/mcp`, { method });
  }
  await request(`${stack.address('token-broker', 'internal')}/${HOSTILE}`);

  const text = (await scrapeAll()).join('').toLowerCase();
  assert.match(text, /route="\/mcp\/\{endpoint\}",status="4\d\d"\} 1/);
  assert.match(text, /route="unmatched",status="405"\} [1-9]/);
  const users = (await stack.sql('SELECT id, subject FROM gateway.users')).flatMap(Object.values);
  for (const chosen of [HOSTILE, 'patch', 'team-red', client.clientId.toLowerCase(), ...users]) {
    assert.ok(!text.includes(chosen), chosen);
  }
});

test('promtool accepts the metrics of each service, and the manual lists just those', async () => {
  const texts = await scrapeAll();
  for (const text of texts) assertPromtoolPasses(['check', 'metrics'], text);
  const namesIn = (text, pattern) => new Set([...text.matchAll(pattern)].map(([, name]) => name));
  const listed = namesIn(manual, /^\| `((?:tenantgate|process)_\w+)`/gm);
  assert.deepEqual([...namesIn(texts.join(''), /^# TYPE (\w+)/gm)].filter((name) => !listed.has(name)), []);
  // Some appear only with a setting, such as a hook, that this stack lacks.
  const source = execFileSync('grep', ['-rh', '--include=*.c', '_', 'common', 'services'], { cwd: ROOT, maxBuffer: Infinity });
  assert.deepEqual(namesIn(String(source), /METRIC_\w+\(\s*"(\w+)"/g), listed);
});

test('process metrics agree with the kernel', async () => {
  const value = (name) => metricOf(stack, 'user-verifier', `process_${name}`);
  const status = readFileSync(`/proc/${stack.pid('user-verifier')}/status`, 'utf8');
  const field = (name) => Number(new RegExp(`^${name}:\\s+(\\d+)`, 'm').exec(status)[1]);
  assert.equal(await value('threads'), field('Threads'));
  assert.equal(Math.round((await value('resident_memory_bytes')) / 1024 / field('VmRSS')), 1);
  assert.ok((await value('open_fds')) > 3 && (await value('open_fds')) < (await value('max_fds')));
  assert.ok((await value('cpu_seconds_total')) > 0);
});

test('a scrape does not wait for a measurement that the database holds up', async (t) => {
  const locks = await holdAnswers(stack, t);
  await locks.sql('LOCK TABLE reports.jobs');
  const waiters = async () => {
    const sql = `SELECT pid, query_start FROM pg_stat_activity
      WHERE wait_event_type = 'Lock' AND usename = current_user`;
    return stack.sql(sql, [], stack.env.REPORT_API_DATABASE_URL);
  };
  const waiter = await eventually(async () => (await waiters())[0]);
  assert.match(await scrape(stack, 'report-api'), /_connections_in_use\{pool="main"\} 1$/m);
  assert.deepEqual(await waiters(), [waiter]);
  await locks.release();
});

test('the queue is measured with no worker alive, and only up to its limit', async () => {
  const jobs = (state) => `tenantgate_queue_jobs{state="${state}"}`;
  const oldest = () => metricOf(stack, 'report-api', 'tenantgate_queue_oldest_due_age_seconds');
  const add = (count, status, dueIn, turn) =>
    stack.sql(
      `INSERT INTO reports.jobs
         (workspace_id, topic, report_type, created_by, request_id, status, due_at, turn)
       SELECT 'team-blue', 'pricing', 'basic', 'carol', 'by-hand', $2, now() + $3, $4
       FROM generate_series(1, $1)`,
      [count, status, dueIn, turn],
    );
  await reaches('report-api', jobs('due'), exactly(0));
  await stack.stop('job-worker');
  await add(1, 'running', '-1 hour', 1);
  await add(2, 'running', '1 hour', 1);
  await add(3, 'queued', '1 hour', 1);
  await add(10_100, 'queued', '0', 2);
  await reaches('report-api', jobs('due'), exactly(10_000 - 5));
  await reaches('report-api', jobs('running'), exactly(2));
  await reaches('report-api', jobs('postponed'), exactly(3));
  assert.equal(Math.floor((await oldest()) / 3600), 1);
  await stack.sql(`DELETE FROM reports.jobs WHERE request_id = 'by-hand'`);
  await stack.start('job-worker');
});

test('all stay ready, and can be scraped, without Postgres, Redis and the provider', async () => {
  const failures = (task) => `tenantgate_background_task_failures_total{task="${task}"}`;
  const witnesses = [
    ['gateway', failures('following revocations')],
    ['report-api', failures('measuring the queue')],
    ['job-worker', failures('running jobs')],
    ['job-worker', failures('listening to Redis')],
  ];
  const before = await Promise.all(witnesses.map((one) => metricOf(stack, ...one)));
  const client = await OAuthClient.registered(stack);
  const browser = stack.browser();
  const walk = { login: 'alice', stopAt: SIGN_IN_CALLBACK };
  const { location } = await browser.walk(client.begin().url, walk);
  const { call } = await connectedWithExpiredGrant();

  await stack.stop('idp');
  await countsSignIn('unavailable', () => browser.open(location));
  await countsCall('temporarily_unavailable', call);
  await stack.stop('redis', 'postgres');
  await countsCall('temporarily_unavailable', call);
  for (const [i, one] of witnesses.entries()) await reaches(...one, (count) => count > before[i]);
  await reaches('gateway', 'tenantgate_revocation_poll_age_seconds', (seconds) => seconds > 10);
  assert.equal((await call()).status, 503);

  for (const service of SERVICES) {
    for (const path of ['/readyz', '/healthz', '/metrics']) {
      const { status } = await request(stack.address(service, 'ops') + path);
      assert.equal(status, 200, service + path);
    }
  }
});
