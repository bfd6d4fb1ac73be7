// docs/your-api.md, word for word, by its native route. tests/compose follows the other.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import { ROOT, scratchFolder } from './support/folders.js';
import { followGuide } from './support/guide.js';
import { request } from './support/http.js';

const STACK_BIN = resolve(process.env.STACK_BIN ?? join(ROOT, 'build/asan/bin'));
const STACK = '"$TENANTGATE/deploy/local/stack" --project .';

// The reader's copy of the repository, in which build/bin holds the programs under test.
const repository = scratchFolder('repository');
fs.mkdirSync(join(repository, 'build'));
fs.symlinkSync(STACK_BIN, join(repository, 'build/bin'));
fs.symlinkSync(join(ROOT, 'deploy'), join(repository, 'deploy'));

function whileUp({ api, folder, terminal, url, connectAs }) {
  test('no report-api, job-worker or Redis runs, and each key reaches only its holders', async () => {
    const running = [...(await terminal.type(`${STACK} status`)).matchAll(/^(\S+) +ready +pid (\d+)$/gm)];
    assert.deepEqual(running.map(([, name]) => name), ['postgres', 'nginx', 'gateway', 'token-broker', 'user-verifier']);
    assert.equal((await request(`${url}/api/me`)).status, 404);

    const [key] = /^TENANTGATE_VAULT_KEYS=.+/m.exec(fs.readFileSync(join(folder, '.env'), 'utf8'));
    const holders = running.slice(2).filter(([, , pid]) => fs.readFileSync(`/proc/${pid}/environ`).includes(key));
    assert.deepEqual(holders.map(([, name]) => name), ['token-broker']);
  });

  test('with one service key for all, the bind alone keeps users apart', async (t) => {
    await terminal.type(`
      tenantgate init --force --auth secret --openapi ../openapi.yaml --api-url "$API_URL" \\
        --issuer "$ISSUER" --public-url "$PUBLIC_URL" --tenant-claim org_id
      printf 'API_SECRET=%s # as Windows saves it\\r\\n' ${api.serviceKey} >> .env
      ${STACK} up`);
    const [staff, carol] = [await connectAs(t, 'staff'), await connectAs(t, 'carol')];
    api.requests.length = 0;
    assert.match(String(await staff.notes()), /^Red launches in May/);
    assert.deepEqual(await carol.notes(), ['Blue is hiring']);
    assert.deepEqual(api.requests.map(({ caller }) => caller), ['service', 'service']);
  });

  test('a line of .env is never run', async (t) => {
    const file = join(folder, '.env');
    const before = fs.readFileSync(file);
    t.after(() => fs.writeFileSync(file, before));
    fs.appendFileSync(file, 'NAME=$(touch ran)\n');
    await assert.rejects(terminal.type(`${STACK} up`), /\.env:\d+: write NAME='value'/);
    assert.ok(!fs.existsSync(join(folder, 'ran')));
  });
}

const env = { PATH: process.env.PATH, STACK_BIN };
const { folder } = await followGuide({ route: 'native', host: '127.0.0.1', repository, env, whileUp });

// A stack outlives its launcher. Its logs stay, to explain a failure.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
process.on('exit', () => {
  spawnSync(join(ROOT, 'deploy/local/stack'), ['--project', folder, 'down'], { env });
  for (const path of [join(folder, '.stack/postgres'), repository]) fs.rmSync(path, { recursive: true, force: true });
});

test('nothing crashed or leaked on the way', () => {
  const exits = fs.readFileSync(join(folder, '.stack/exits'), 'utf8').trim().split('\n');
  assert.deepEqual(exits.filter((line) => !line.endsWith(' 0')), []);
});
