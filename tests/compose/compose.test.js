// compose.yaml on a real Docker engine, as a project of its own that is removed afterwards.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import {
  assertOnlyPublicRoutes,
  assertStoryPlays,
  connectAlice,
  forward,
  imageOf,
  query,
  run,
} from '../e2e/support/deployed.js';
import { certificateAuthority, eventually, request, SERVICES } from '../e2e/support/index.js';
import { claimPorts } from '../e2e/support/ports.js';

const { port } = await claimPorts();
const url = `http://localhost:${port}`;
const prometheus = `http://127.0.0.1:${port + 1}`;
const env = {
  COMPOSE_PROJECT_NAME: `tenantgate-test-${port}`,
  STACK_PORT: String(port),
  PROMETHEUS_PORT: String(port + 1),
  STACK_PUBLIC_URL: '',
};

const isPlugin = await run('docker', ['compose', 'version']).then(Boolean, () => false);
const compose = (...args) =>
  isPlugin ? run('docker', ['compose', ...args], { env }) : run('docker-compose', args, { env });
const inside = (service, ...command) => compose('exec', '-T', service, ...command);
const words = (text) => text.split(/\s+/).filter(Boolean);

const up = () =>
  compose('up', '--detach', '--wait').catch(async (error) => {
    throw new Error(error.message + (await compose('logs', '--tail', '20')));
  });

after(() => compose('down', '--volumes'));

test('one command brings it all up, and the story plays', async () => {
  await up();
  await assertStoryPlays(url);
  await assertOnlyPublicRoutes(url);
});

test('every container is locked down, and only two loopback ports are published', async () => {
  const ids = words(await compose('ps', '--all', '--quiet'));
  const published = [];
  for (const { Name, Config, HostConfig, State } of JSON.parse(await run('docker', ['inspect', ...ids]))) {
    assert.deepEqual([Config.User, HostConfig.ReadonlyRootfs], ['10001:10001', true], Name);
    assert.equal(Config.Labels['org.opencontainers.image.vendor'], 'Tenantgate');
    assert.ok(State.Running ? State.Health.Status === 'healthy' : State.ExitCode === 0, Name);
    published.push(...Object.values(HostConfig.PortBindings ?? {}).flat());
  }
  const addresses = published.map(({ HostIp, HostPort }) => `${HostIp}:${HostPort}`);
  assert.deepEqual(addresses.sort(), [`127.0.0.1:${port}`, `127.0.0.1:${port + 1}`]);
});

test('each service has the secrets that it reads and no others, and none is logged', async () => {
  const logs = await compose('logs');
  for (const service of SERVICES) {
    const read = [...(await inside(service, 'env')).matchAll(/=\/secrets\/(\w+)/g)].map((one) => one[1]);
    assert.deepEqual(words(await inside(service, 'ls', '/secrets')).sort(), read.sort(), service);
    for (const secret of words(await inside(service, 'grep', '-rh', '.', '/secrets'))) {
      assert.ok(secret.length >= 32 && !logs.includes(secret));
    }
  }
});

test('Prometheus scrapes all five services, and has the alerts', async () => {
  const scraped = async () => (await query(prometheus, 'up == 1')).map((one) => one.component);
  await eventually(async () => (await scraped()).length === SERVICES.length);
  assert.deepEqual((await scraped()).sort(), [...SERVICES].sort());
  assert.match((await request(`${prometheus}/api/v1/rules`)).text, /"type":"alerting"/);
});

test('the CLI manages the reporting app', async () => {
  await compose('run', '--rm', '-T', 'tenantgate', 'members', 'set', 'team-blue', 'dave');
  const members = await compose('run', '--rm', '-T', 'tenantgate', 'members', 'list', 'team-blue');
  assert.match(members, /^dave +member$/m);
});

test('keys, sign-ins and reports survive down and up', async () => {
  const vaultKeys = () => inside('token-broker', 'cat', '/secrets/TENANTGATE_VAULT_KEYS');
  const before = await vaultKeys();
  const alice = await connectAlice(url);
  await alice.startReport();
  await compose('down');
  await assert.rejects(request(url), /ECONNREFUSED/);
  await up();
  assert.equal(await vaultKeys(), before);
  await alice.assertNothingLost();
});

test('behind an HTTPS tunnel it works too, but only with the password', async () => {
  const authority = certificateAuthority();
  const tunnel = await forward(() => ({ host: '127.0.0.1', port }), authority.server);
  env.STACK_PUBLIC_URL = `https://localhost:${tunnel}`;
  await up();
  const play = (IDP_PASSWORD) =>
    assertStoryPlays(env.STACK_PUBLIC_URL, { IDP_PASSWORD, NODE_EXTRA_CA_CERTS: authority.file });
  await play(await inside('idp', 'cat', '/secrets/DEMO_LOGIN_PASSWORD'));
  await assert.rejects(play('a guess'), /not the password/);
});

test('the CLI image works on a mounted folder, as any user', async () => {
  const output = await run('docker', [
    ...['run', '--rm', '--read-only', '--network', 'none', '--tmpfs', '/tmp'],
    ...['--user', String(process.getuid() || 1234), '--volume', `${process.cwd()}:/work:ro`],
    ...['--env', 'TENANTGATE_LOCK=/tmp/tenantgate.lock', imageOf('cli')],
    ...['lock', '--config', 'deploy/local/tenantgate.yaml'],
  ]);
  assert.match(output, /reports\/start_report/);
});
