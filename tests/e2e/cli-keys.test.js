// `tenantgate keys`. That its output runs a real installation is shown in cli-migrate.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { newSecrets, tenantgate } from './support/cli.js';

const KEYS = [
  'TENANTGATE_GATEWAY_KEYS',
  'TENANTGATE_VAULT_KEYS',
  'TENANTGATE_COOKIE_KEYS',
  'TENANTGATE_GATEWAY_TO_BROKER_KEY',
  'TENANTGATE_VERIFIER_TO_BROKER_KEY',
  'TENANTGATE_VERIFIER_TO_GATEWAY_KEY',
  'TENANTGATE_ADMIN_KEY',
  'REPORT_API_ADMIN_KEY',
];
const ROLES = {
  TENANTGATE_GATEWAY_DATABASE_URL: 'shop_gateway',
  TENANTGATE_BROKER_DATABASE_URL: 'shop_broker',
  REPORT_API_DATABASE_URL: 'shop_report_api',
  JOB_WORKER_DATABASE_URL: 'shop_job_worker',
};
const OWNER_URL = 'postgresql://owner:hunter2@localhost:6432/shop?sslmode=require';

const keysFor = (url) => tenantgate(['keys'], { env: { TENANTGATE_DATABASE_URL: url } });

test('every key is 32 bytes that a shell leaves alone, and no two are the same', async () => {
  const runs = [await newSecrets(), await newSecrets()];
  assert.deepEqual(Object.keys(runs[0]), KEYS);
  const values = runs.flatMap(Object.values);
  for (const value of values) assert.match(value, /^[\w-]{43}$/);
  assert.equal(new Set(values).size, 2 * KEYS.length);
});

test("without the owner's URL, a note on standard error says how to get the others", async () => {
  assert.equal((await keysFor(OWNER_URL)).stderr, '');
  assert.match((await tenantgate(['keys'])).stderr, /^Set TENANTGATE_DATABASE_URL to/);
});

test("each service gets a login of its own, on the owner's server and database", async () => {
  const secrets = await newSecrets(OWNER_URL);
  assert.deepEqual(Object.keys(secrets), [...KEYS, ...Object.keys(ROLES)]);
  for (const [name, role] of Object.entries(ROLES)) {
    const rest = '@localhost:6432/shop\\?sslmode=require';
    assert.match(secrets[name], new RegExp(`^postgres://${role}:[\\w-]{43}${rest}$`));
  }
  const passwords = Object.keys(ROLES).map((name) => new URL(secrets[name]).password);
  assert.equal(new Set(passwords).size, 4);
});

test("role names fit Postgres's 63 bytes, whatever the database is called", async () => {
  const secrets = await newSecrets(`postgres://o:p@localhost/a%20${'%C3%A9'.repeat(30)}`);
  const role = decodeURIComponent(new URL(secrets.REPORT_API_DATABASE_URL).username);
  assert.equal(role, `a ${'é'.repeat(23)}_report_api`);
});

test('an unusable URL prints no keys, and is not quoted', async () => {
  assert.equal((await keysFor('postgres://owner:hunter2%40x@localhost/shop')).status, 0);
  for (const url of [
    'host=localhost user=owner password=hunter2 dbname=shop',
    'postgres://owner:hunter2@localhost',
    'postgres://localhost/shop',
    'postgres://owner@localhost/shop?password=hunter2',
    'postgres://owner:hunter2/x@localhost/shop',
    'postgres://owner:x@hunter2@localhost/shop',
  ]) {
    const { status, stdout, stderr } = await keysFor(url);
    assert.deepEqual([status, stdout], [1, ''], url);
    assert.match(stderr, /TENANTGATE_DATABASE_URL.* like postgres:/);
    assert.doesNotMatch(stderr, /hunter2/);
  }
});
