// A stack of a test file's own, run by deploy/local/stack.
import assert from 'node:assert/strict';
import { execFile, execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { basename, join } from 'node:path';
import { after } from 'node:test';
import { promisify } from 'node:util';
import pg from 'pg';
import { stringify } from 'yaml';
import { Browser } from '../../../deploy/local/client/browser.js';
import { eventually } from './eventually.js';
import { ROOT, scratchFolder } from './folders.js';
import { parseJson } from './http.js';
import { IdentityProvider } from './idp.js';
import { claimPorts } from './ports.js';

export const SERVICES = ['gateway', 'token-broker', 'user-verifier', 'report-api', 'job-worker'];

const LAUNCHER = join(ROOT, 'deploy/local/stack');
const SANITIZER_REPORT = /^(?!\{).*(Sanitizer|runtime error:).*(\n.*){0,40}/m;

const run = (program, args, options) =>
  promisify(execFile)(program, args, { maxBuffer: Infinity, ...options });

const lines = (text) => text.split('\n').filter(Boolean);

/**
 * Waiting for a condition repeats a call quickly, which would count as a loop, or open a circuit.
 * So those two guards are off unless the overlay sets them.
 */
function allowingRepeats(overlay) {
  const backends = Object.entries({ reports: {}, ...overlay.backends }).map(([name, backend]) => [
    name,
    backend && { ...backend, limits: { breaker_failures: 0, ...backend.limits } },
  ]);
  const watching = { loop_calls: 0, ...overlay.watching };
  return { ...overlay, backends: Object.fromEntries(backends), watching };
}

/** Stacks outlive their launcher, so a test file that dies must still take its own down. */
const running = new Set();
process.on('exit', () => running.forEach((stack) => stack.abandon()));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

class Stack {
  /** The variables of the stack's `env` file. */
  env = {};
  #environment;
  #keepsDefaults;
  #ports;
  #sparePorts = 0;
  #killed = new Set();

  constructor(ports, { replicas = 1, env = {}, keepsDefaults = false }) {
    this.#keepsDefaults = keepsDefaults;
    this.#ports = ports;
    this.port = ports.port;
    this.replicas = replicas;
    this.dir = scratchFolder(basename(process.argv[1] ?? 'stack', '.test.js'));
    this.url = `http://localhost:${this.port}`;
    this.mcpUrl = `${this.url}/mcp`;
    this.idp = new IdentityProvider(this);
    this.#environment = {
      ...process.env,
      STACK_BIN: process.env.STACK_BIN ?? join(ROOT, 'build/asan/bin'),
      STACK_DIR: this.dir,
      STACK_PORT: String(this.port),
      STACK_REPLICAS: String(replicas),
      STACK_OVERLAY: join(this.dir, 'overlay.yaml'),
      STACK_PUBLIC_URL: '',
      STACK_GATEWAY_THREADS: '256', // A thread is dear under a sanitizer.
      IDP_RECORD_TOKENS: 'true',
      ...env,
    };
  }

  /** Takes the database and secrets of a stopped stack, which is quicker than making them. */
  copyFrom(dir) {
    const parts = ['postgres', 'secrets', 'run/seeded'];
    execFileSync('cp', ['--archive', '--parents', ...parts, this.dir], { cwd: dir });
  }

  /** Starts whatever is not running, and waits until all is ready. */
  async up() {
    await this.#launcher('up');
    const exports = this.#read('env').matchAll(/^export (\w+)='(.*)'$/gm);
    this.env = Object.fromEntries([...exports].map(([, name, value]) => [name, value]));
  }

  down = () => this.#launcher('down');

  // A name is a service, a replica such as gateway-2, or nginx, idp, redis or postgres.
  stop = (...names) => this.#launcher('stop', ...names);
  start = (...names) => this.#launcher('start', ...names);
  restart = (...names) => this.#launcher('restart', ...names);
  startWithoutWaiting = (...names) => this.#launcher('start', '--no-wait', ...names);

  pid(name) {
    return Number(this.#read(`pid/${name}.pid`));
  }

  /** Ends one process with SIGKILL, which `close` will not count as a crash. */
  async kill(name) {
    const pid = this.pid(name);
    const ended = () => this.exits().some((exit) => exit.pid === pid);
    assert.ok(pid > 0 && !ended(), `${name} is not running`);
    this.#killed.add(pid);
    process.kill(pid, 'SIGKILL');
    await eventually(ended);
  }

  /** Replaces the overlay, and restarts the services if that changes their config. */
  async configure(overlay) {
    const value = typeof overlay === 'function' ? await overlay(this) : overlay;
    const settings = this.#keepsDefaults ? value : allowingRepeats(value);
    fs.writeFileSync(this.#environment.STACK_OVERLAY, stringify(settings));
    await this.up();
  }

  /** Changes the environment of processes started from now on. undefined removes a variable. */
  setEnv(variables) {
    Object.assign(this.#environment, variables);
  }

  /** Replaces secrets that the stack made, such as a keyring, and restarts their holders. */
  async setSecrets(secrets) {
    const kept = lines(this.#read('secrets')).filter((line) => !(line.split('=')[0] in secrets));
    const changed = Object.entries(secrets).map(([name, value]) => `${name}='${value}'`);
    fs.writeFileSync(join(this.dir, 'secrets'), `${[...kept, ...changed].join('\n')}\n`);
    await this.up();
  }

  /** One replica's own URL. The listener is public, internal or ops. */
  address(service, listener, replica = 1) {
    const name = `STACK_${service}_${replica}_${listener}_URL`.replaceAll('-', '_').toUpperCase();
    return this.env[name] ?? assert.fail(`the stack has no ${name}`);
  }

  /** One of the ten ports that are kept for a test's own servers. */
  sparePort() {
    assert.ok(this.#sparePorts < 10, 'a stack has only ten spare ports');
    return this.port + 40 + this.#sparePorts++;
  }

  /** A new browser, which visits only this stack and any other origins given. */
  browser(...origins) {
    return new Browser((url) => [this.url, ...origins].includes(url.origin));
  }

  /** Runs SQL as the database's owner, or through another URL of `env`, and returns the rows. */
  async sql(text, values = [], url = this.env.TENANTGATE_DATABASE_URL) {
    const client = new pg.Client(url);
    await client.connect();
    try {
      return [await client.query(text, values)].flat().at(-1).rows;
    } finally {
      await client.end();
    }
  }

  /** The whole database as SQL, with no row hidden by row-level security. */
  async dump() {
    return (await run('pg_dump', [this.env.STACK_SUPERUSER_URL])).stdout;
  }

  /** Runs the CLI against this stack, and returns {status, stdout, stderr}. */
  async cli(args, env = {}) {
    const options = { env: { ...this.#environment, ...this.env, ...env } };
    const outcome = await run(join(this.env.STACK_BIN, 'tenantgate'), args, options).catch(
      (error) => (typeof error.code === 'number' ? error : Promise.reject(error)),
    );
    assert.doesNotMatch(outcome.stderr, SANITIZER_REPORT);
    return { status: outcome.code ?? 0, stdout: outcome.stdout, stderr: outcome.stderr };
  }

  /** One log, or with no name all of them: the services', nginx's, the stores' and the idp's. */
  logText(name) {
    const files = name ? [`${name}.log`] : fs.readdirSync(join(this.dir, 'log'));
    return files.map((file) => this.#read(`log/${file}`)).join('');
  }

  /** A service's log lines, parsed. A line that is not JSON comes as {unparsed}. */
  logs(service) {
    return lines(this.logText(service)).map((line) => parseJson(line) ?? { unparsed: line });
  }

  /** Every process that has ended so far, as {name, pid, status}. */
  exits() {
    return lines(this.#read('exits'))
      .map((line) => line.split(' '))
      .map(([name, pid, status]) => ({ name, pid: Number(pid), status: Number(status) }));
  }

  /** Stops the stack, and fails if anything ever crashed, leaked or upset a sanitizer. */
  async close() {
    if (!running.has(this)) return;
    const problems = [];
    await this.down().catch((error) => problems.push(error.message));
    running.delete(this);
    this.#ports.release();

    for (const { name, pid, status } of this.exits()) {
      if (status !== 0 && !this.#killed.has(pid)) problems.push(`${name} ended with ${status}`);
    }
    for (const service of SERVICES) {
      const report = SANITIZER_REPORT.exec(this.logText(service));
      if (report) problems.push(`${service}: ${report[0]}`);
    }
    // The logs stay, to explain a failed test. The cluster is too big to keep.
    fs.rmSync(join(this.dir, 'postgres'), { recursive: true, force: true });
    if (problems.length > 0) assert.fail(`${problems.join('\n')}\nLogs: ${this.dir}/log`);
  }

  abandon() {
    spawnSync(LAUNCHER, ['down'], { env: this.#environment });
  }

  #read(path) {
    const file = join(this.dir, path);
    return fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '';
  }

  async #launcher(...args) {
    await run(LAUNCHER, args, { env: this.#environment });
  }
}

/** A hook that threw would skip the file's other hooks, and what they close would hang it. */
function failFile(error) {
  console.error(`The stack did not end cleanly:\n${error.message}`);
  process.exitCode = 1;
}

/** Starts a stack for the caller to close. Options: those of startStack, without t. */
export async function launchStack({ overlay = {}, ...options } = {}) {
  const stack = new Stack(await claimPorts(), options);
  running.add(stack);
  if (process.env.STACK_TEMPLATE) stack.copyFrom(process.env.STACK_TEMPLATE);
  await stack.configure(overlay);
  return stack;
}

/**
 * Starts a stack, and closes it when the test file ends. Await it above the file's first test.
 * Inside a test, pass its context as `t` to close it with that test.
 * Options: overlay (an object, or a function of the stack), replicas, env, keepsDefaults, t.
 */
export async function startStack({ t, ...options } = {}) {
  const stack = await launchStack(options);
  if (t) t.after(() => stack.close().catch(failFile));
  else after(() => stack.close().catch(failFile));
  return stack;
}

/** Starts and stops a stack, and returns its folder, for STACK_TEMPLATE. */
export async function makeTemplate() {
  const stack = new Stack(await claimPorts(), {});
  running.add(stack);
  await stack.configure({});
  await stack.down();
  running.delete(stack);
  return stack.dir;
}
