// A production install of the packaged chart, with two replicas, through the cluster's ingress.
//
//   INGRESS_ADDRESS   host:port of the ingress controller's plain HTTP; by default, the Ingress's status
//   INGRESS_CLASS     if the cluster has no default
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  assertOnlyPublicRoutes,
  assertStoryPlays,
  connectAlice,
  forward,
  query,
  untilRouted,
} from '../e2e/support/deployed.js';
import { eventually, request, SERVICES } from '../e2e/support/index.js';
import { helm, productionValues } from './support/chart.js';
import { newNamespace, RELEASE } from './support/namespace.js';
import { startSurroundings } from './support/surroundings.js';

const CALLERS = 4;
const PACE_MS = 40;
const MAX_CALLS_EACH = 10_000;

// Plain HTTP is allowed only for localhost, so the ingress is reached through a loopback port.
const host = `localhost:${await forward(() => ingress)}`;
const url = `http://${host}`;
const namespace = await newNamespace();
const surroundings = await startSurroundings(namespace, url);
const valuesWith = (change) => ({ ...productionValues(host, `${url}/idp`, change), ...surroundings });

const psql = (...args) =>
  namespace.exec('postgres-0', 'psql', '-h', '/tmp', '-U', 'postgres', '-At', 'tenantgate', ...args);
const podNames = async () =>
  (await Promise.all(SERVICES.map((name) => namespace.pods(name)))).flat().map((pod) => pod.metadata.name);

async function findIngress() {
  const published = async () => (await namespace.get('ingress', RELEASE)).status.loadBalancer.ingress[0];
  const { ip, hostname } = process.env.INGRESS_ADDRESS ? {} : await eventually(published, { seconds: 300 });
  const address = new URL(`http://${process.env.INGRESS_ADDRESS ?? ip ?? hostname}`);
  return { host: address.hostname, port: Number(address.port || 80) };
}

const notes = await namespace.deploy(valuesWith());
await psql('-f', 'deploy/local/seed.sql');
const ingress = await findIngress();
await untilRouted(url);

test('the notes give the MCP URL and the redirect URIs', () => {
  for (const path of ['/mcp\n', '/auth/signin/main/callback ', '/auth/callback/reports ']) {
    assert.ok(notes.includes(`  ${url}${path}`), notes);
  }
});

test('helm test passes', async () => {
  assert.equal((await namespace.helm('test', RELEASE, '--logs')).match(/^ok /gm).length, 3);
});

test('the story plays through the ingress, which shows only the public routes', async () => {
  assert.equal((await podNames()).length, 2 * SERVICES.length);
  await assertStoryPlays(url);
  await assertOnlyPublicRoutes(url);
});

test('the admin API answers its key through a forwarded port', async () => {
  const pod = `deployment/${RELEASE}-report-api`;
  const bearer = await namespace.exec(pod, 'cat', '/secrets/REPORT_API_ADMIN_KEY');
  const admin = `http://127.0.0.1:${await namespace.portForward(pod, 8081)}/admin/workspaces`;
  assert.equal((await request(admin, { bearer })).json.workspaces.length, 2);
  assert.equal((await request(admin)).status, 401);
});

test('the owner is no superuser, and both stores are reached over TLS', async () => {
  assert.equal(await psql('-c', "SELECT rolsuper FROM pg_roles WHERE rolname = 'tenantgate'"), 'f\n');
  const clients = 'pg_stat_activity JOIN pg_stat_ssl USING (pid) WHERE client_addr IS NOT NULL';
  assert.equal(await psql('-c', `SELECT count(DISTINCT usename), bool_and(ssl) FROM ${clients}`), '4|t\n');
  const cli = 'REDISCLI_AUTH=$(cat /secrets/DEMO_REDIS_PASSWORD) redis-cli --tls --insecure';
  const commands = await namespace.exec('redis-0', 'sh', '-c', `${cli} INFO commandstats`);
  for (const command of [/cmdstat_xadd/, /cmdstat_xread/]) assert.match(commands, command);
});

test('a store whose certificate is for another name, or from another CA, is refused', async () => {
  /** Runs a second worker with one variable changed, up to its first complaint. */
  async function complaintWith(setting) {
    const script = `${setting} LISTEN_OPS=127.0.0.1:0 job-worker | { grep -m 1 'task failing'; kill 0; }`;
    const command = ['sh', '-c', 'timeout 60 sh -c "$0"; true', script];
    return namespace.exec(`deployment/${RELEASE}-job-worker`, ...command);
  }
  const renamed = (name, store) =>
    `${name}_FILE= ${name}=$(sed s/@${store}/@${store}.${namespace.name}/ /secrets/${name})`;
  assert.match(await complaintWith(renamed('REDIS_URL', 'redis')), /Redis: hostname mismatch/);
  assert.match(await complaintWith('PRIVATE_CA_FILE='), /Redis: unable to get local issuer/);
  assert.match(await complaintWith(renamed('JOB_WORKER_DATABASE_URL', 'postgres')), /does not match host name/);
});

test('Prometheus scrapes both replicas of all five services', async () => {
  const prometheus = `http://127.0.0.1:${await namespace.portForward('prometheus-0', 9090)}`;
  const scraped = async () => (await query(prometheus, 'tenantgate_build_info')).map((one) => one.program);
  await eventually(async () => (await scraped()).length === 2 * SERVICES.length, { seconds: 120 });
  assert.deepEqual((await scraped()).sort(), [...SERVICES, ...SERVICES].sort());
});

test('an upgrade that replaces every pod and migrates again fails no call', async (t) => {
  const alice = await connectAlice(url);
  const old = await podNames();
  const failures = [];
  let calls = 0;
  let isOver = false;
  async function keepCalling() {
    for (let i = 0; i < MAX_CALLS_EACH && !isOver; i++, calls++) {
      const call = i % 10 === 0 ? alice.startReport() : alice.mcp.value('get_current_user');
      await call.catch((error) => failures.push(error.message));
      await sleep(PACE_MS);
    }
    assert.ok(isOver, 'the calls ran out before the upgrade ended');
  }
  async function upgrade() {
    const values = valuesWith((config) => (config.name = 'Renamed Reports'));
    await namespace.deploy({ ...values, common: { podAnnotations: { upgraded: 'yes' } } });
    const areGone = async () => !(await podNames()).some((name) => old.includes(name));
    await eventually(areGone, { seconds: 300 });
  }
  await Promise.all([upgrade().finally(() => (isOver = true)), ...Array.from({ length: CALLERS }, keepCalling)]);

  t.diagnostic(`${calls} calls, of which ${alice.reports.length} started a report`);
  assert.deepEqual(failures, []);
  assert.match((await request(`${url}/`)).text, /Renamed Reports/);
  const [migration, ...others] = (await namespace.get('jobs')).items;
  assert.deepEqual([migration.spec.template.metadata.annotations.upgraded, others], ['yes', []]);
  await alice.assertNothingLost();
});

test('with a stale lock an upgrade stalls, old gateways even restart, and it rolls back', async () => {
  const alice = await connectAlice(url);
  const [{ metadata: old }] = await namespace.pods('gateway');
  const stale = valuesWith((config) => (config.endpoints.default.tools = ['reports/get_*']));
  await helm(['upgrade', RELEASE, '--namespace', namespace.name], stale);
  const complains = async () => /Run: tenantgate lock/.test(JSON.stringify(await namespace.pods('gateway')));
  await eventually(complains, { seconds: 120 });

  await namespace.exec(old.name, 'sh', '-c', 'kill 1');
  const isBack = async () => {
    const [{ restartCount, ready }] = (await namespace.get('pod', old.name)).status.containerStatuses;
    return restartCount === 1 && ready;
  };
  await eventually(isBack, { seconds: 120 });
  await eventually(alice.startReport);
  await namespace.helm('rollback', RELEASE, '--wait');
  await eventually(async () => (await podNames()).length === 2 * SERVICES.length, { seconds: 120 });
  await alice.assertNothingLost();
});

test('deleting all the pods of each kind loses no sign-in and no report', async () => {
  const alice = await connectAlice(url);
  for (const component of [...SERVICES, 'postgres', 'redis', 'idp']) {
    await eventually(alice.startReport);
    await namespace.replacePods(component);
    await alice.assertNothingLost();
  }
  for (const service of SERVICES) {
    const restarts = (await namespace.pods(service)).map((pod) => pod.status.containerStatuses[0].restartCount);
    assert.deepEqual(restarts, [0, 0], service);
  }
});
