// What an operator does on purpose, as docs/operations.md says to, with the load running.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../e2e/support/deployed.js';
import { eventually } from '../e2e/support/eventually.js';
import { ROOT } from '../e2e/support/folders.js';
import { SERVICES } from '../e2e/support/stack.js';
import { metricOf } from '../e2e/support/trips.js';
import { recovery } from './recovery.js';

async function rollOut(rig, keys) {
  const { stack, ledger } = rig;
  const file = join(stack.dir, 'secrets');
  const replace = (line, name) => (name in keys ? `${name}='${keys[name]}'` : line);
  writeFileSync(file, readFileSync(file, 'utf8').replace(/^(\w+)=.*$/gm, replace));
  Object.assign(stack.env, keys);
  for (const replica of [1, 2]) await stack.restart(...SERVICES.map((name) => `${name}-${replica}`));
  const ended = performance.now();
  // This stands in for the wait of flow_seconds and session_seconds: all that is in use is renewed.
  await ledger.drain();
  return recovery(rig, ended);
}

/** Every keyring and caller key at once. Returns the longest recovery of the three roll-outs. */
export async function rotateKeys(rig) {
  const { stack } = rig;
  const { stdout } = await stack.cli(['keys']);
  const names = stdout.match(/^\w+_KEYS?(?==)/gm);
  const pairs = names.map((name) => [name, stack.env[name], randomBytes(32).toString('base64url')]);
  const roll = (list) =>
    rollOut(rig, Object.fromEntries(pairs.map(([name, old, fresh]) => [name, list(old, fresh)])));

  const seconds = [await roll((old, fresh) => `${old},${fresh}`)];
  seconds.push(await roll((old, fresh) => `${fresh},${old}`));
  const underOldKeys = () => metricOf(stack, 'token-broker', 'tenantgate_grants_under_old_keys');
  await eventually(async () => (await underOldKeys()) === 0);
  seconds.push(await roll((_old, fresh) => fresh));
  return Math.max(...seconds);
}

function runDocumented({ env }, program) {
  const page = readFileSync(join(ROOT, 'docs/operations.md'), 'utf8');
  const [line] = new RegExp(`^${program} .*`, 'm').exec(page);
  return run('sh', ['-ec', `cd "$STACK_DIR"; ${line}`], { env });
}

/** Leaves the services stopped. They stop first, since what comes after a dump is not in it. */
export async function dumpAndRestore({ stack }) {
  await stack.stop(...SERVICES);
  await runDocumented(stack, 'pg_dump');
  const server = stack.env.STACK_SUPERUSER_URL.replace(/tenantgate$/, 'postgres');
  await stack.sql('DROP DATABASE tenantgate WITH (FORCE)', [], server);
  await stack.sql('CREATE DATABASE tenantgate OWNER tenantgate', [], server);
  await runDocumented(stack, 'pg_restore');
  const { status, stderr } = await stack.cli(['migrate']);
  assert.equal(status, 0, stderr);
}
