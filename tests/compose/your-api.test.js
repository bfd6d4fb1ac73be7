// docs/your-api.md, word for word, by its Docker route: the CLI's image and init's compose.yaml.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertOnlyPublicRoutes, run } from '../e2e/support/deployed.js';
import { ROOT } from '../e2e/support/folders.js';
import { followGuide } from '../e2e/support/guide.js';
import { request } from '../e2e/support/http.js';

const env = { DOCKER_CONFIG: join(homedir(), '.docker'), ...process.env };
// Where compose is a program of its own, this function reaches bash through the environment.
if (spawnSync('docker', ['compose', 'version']).status !== 0) {
  env['BASH_FUNC_docker%%'] = '() { if [[ $1 == compose ]]; then docker-compose "${@:2}"; else command docker "$@"; fi; }';
}

function whileUp({ folder, terminal, url }) {
  const VERIFIER_KEY = 'a-key-for-the-verifier-of-our-own-app';

  test('the front door serves both services’ public routes, and no others', async () => {
    const config = join(folder, 'tenantgate.yaml');
    const verifier = '    verifier: {url: "https://app.example.com/verify", key: {env: VERIFIER_KEY}}\n';
    const text = fs.readFileSync(config, 'utf8').replace('  main:\n', `$&${verifier}`);
    fs.writeFileSync(config, `${text}well_known: {openai-apps-challenge: proof}\n`);
    fs.appendFileSync(join(folder, '.env'), `VERIFIER_KEY=${VERIFIER_KEY}\n`);
    await terminal.type('docker compose up --wait --force-recreate gateway user-verifier front');

    assert.equal((await request(`${url}/.well-known/openai-apps-challenge`)).text, 'proof');
    const status = async (bearer) => (await request(`${url}/v1/auth/status?id=none`, { bearer })).json.error;
    assert.deepEqual([await status(VERIFIER_KEY), await status('another')], ['not_found', 'unauthorized']);
    await assertOnlyPublicRoutes(url);
  });

  test('only what is needed runs, locked down, and each secret reaches only its holders', async () => {
    const ids = (await terminal.type('docker compose ps --all --quiet')).trim().split('\n');
    const containers = JSON.parse(await run('docker', ['inspect', ...ids]));
    const holdersOf = (text) =>
      containers
        .filter(({ Config }) => Config.Env.some((entry) => entry.includes(text)))
        .map(({ Config }) => Config.Labels['com.docker.compose.service'])
        .sort();
    const secret = (name) => new RegExp(`^${name}=(.+)`, 'm').exec(fs.readFileSync(join(folder, '.env'), 'utf8'))[1];

    assert.deepEqual(holdersOf('PATH='), ['front', 'gateway', 'migrate', 'postgres', 'token-broker', 'user-verifier']);
    assert.deepEqual(holdersOf(VERIFIER_KEY), ['user-verifier']);
    assert.deepEqual(holdersOf(secret('TENANTGATE_VAULT_KEYS')), ['token-broker']);
    assert.deepEqual(holdersOf(secret('TENANTGATE_DATABASE_PASSWORD')), ['migrate', 'postgres']);
    assert.ok(containers.every(({ Config, HostConfig }) => Config.User === '10001:10001' && HostConfig.ReadonlyRootfs));
    const published = containers.flatMap(({ HostConfig }) => Object.values(HostConfig.PortBindings ?? {}).flat());
    assert.deepEqual(published, [{ HostIp: '127.0.0.1', HostPort: new URL(url).port }]);
  });
}

// Containers cannot reach the company's servers on loopback.
const { folder } = await followGuide({ route: 'compose', host: '0.0.0.0', repository: ROOT, env, whileUp });

process.on('exit', () => spawnSync('bash', ['-c', 'docker compose down --volumes'], { cwd: folder, env }));
