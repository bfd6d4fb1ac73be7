// For tests that call report-api directly, and run copies of it or of job-worker beside a stack.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import pg from 'pg';
import { eventually } from './eventually.js';
import { freeze, thaw } from './freeze.js';
import { expectStatus, parameters, parseJson, request } from './http.js';
import { ADMIN_API, assertDescribed, PUBLIC_API } from './report-openapi.js';

export const ADVANCED = { report_type: 'advanced' };

export const numbered = (count, make) => Array.from({ length: count }, (_, i) => make(i));
export const times = (count, act) => Promise.all(numbered(count, act));

/** Picks from a list, in an order that the seed decides. */
export const picker = (seed) => (list) => list[(seed = (seed * 48271) % 2147483647) % list.length];

export function assertRefused(reply, status, code, message = /./) {
  assert.deepEqual([reply.status, reply.json?.error?.code], [status, code], reply.text);
  assert.match(reply.json.error.message, message);
}

/** One bearer's calls to one listener. Every reply is checked against its OpenAPI file. */
class Caller {
  #file;

  constructor(file, url, token) {
    this.#file = file;
    this.url = url;
    this.token = token;
  }

  /** Options: query, and those of `request`. */
  async send(method, path, { query = {}, ...options } = {}) {
    const target = [path, String(parameters(query))].filter(Boolean).join('?');
    const reply = await request(this.url, { method, path: target, bearer: this.token, ...options });
    assertDescribed(this.#file, method, path, reply);
    return reply;
  }

  /** Posts {brands, answers} as JSON, or text or bytes as JSON Lines. */
  sendBatch(path, batch, query) {
    const isLines = typeof batch === 'string' || Buffer.isBuffer(batch);
    const lines = { body: batch, headers: { 'content-type': 'application/jsonl' } };
    return this.send('POST', path, { query, ...(isLines ? lines : { json: batch }) });
  }
}

export class ReportCaller extends Caller {
  constructor(url, token) {
    super(PUBLIC_API, url, token);
  }

  static async signedIn(stack, login) {
    const { access_token: token } = await stack.idp.tokensFor(login);
    return new ReportCaller(stack.env.STACK_REPORT_API_URL, token);
  }

  /** The same user, at one replica or at another copy of the service. */
  at = (url) => new ReportCaller(url, this.token);

  me = (options) => this.send('GET', '/api/me', options);
  post = (options) => this.send('POST', '/api/reports', options);
  list = (query) => this.send('GET', '/api/reports', { query });
  status = (id, query) => this.send('GET', `/api/reports/${id}/status`, { query });
  result = (id, query) => this.send('GET', `/api/reports/${id}/result`, { query });
  csv = (id, query) => this.send('GET', `/api/reports/${id}/csv`, { query });
  cancel = (id) => this.send('POST', `/api/reports/${id}/cancel`);

  load = (workspace, ...batch) => this.sendBatch(`/api/workspaces/${workspace}/data`, ...batch);
  brands = (workspace) => this.send('GET', `/api/workspaces/${workspace}/brands`);
  deleteBrand = (workspace, name) =>
    this.send('DELETE', `/api/workspaces/${workspace}/brands/${encodeURIComponent(name)}`);

  order(workspace, fields = {}, headers = {}) {
    const json = { workspace_id: workspace, topic: 'onboarding', report_type: 'basic', ...fields };
    return this.post({ json, headers });
  }

  /** An order that must be accepted. Returns the report's id. */
  async start(...order) {
    return expectStatus(await this.order(...order), 202).report_id;
  }

  /** Waits until the report has ended, and returns its result. */
  async finished(id) {
    const reply = await eventually(async () => {
      const latest = await this.result(id, { wait_seconds: 25 }).catch((error) => ({ error }));
      return latest.status !== 202 && latest;
    });
    if (reply.error) throw reply.error;
    return expectStatus(reply, 200);
  }

  async report(...order) {
    return this.finished(await this.start(...order));
  }
}

/** Paths are those after /admin. */
export class AdminCaller extends Caller {
  constructor(url, key) {
    super(ADMIN_API, url, key);
  }

  static of(stack) {
    return new AdminCaller(stack.env.REPORT_API_ADMIN_URL, stack.env.REPORT_API_ADMIN_KEY);
  }

  get = (path, query) => this.send('GET', `/admin${path}`, { query });
  put = (path, json) => this.send('PUT', `/admin${path}`, { json });
  delete = (path) => this.send('DELETE', `/admin${path}`);

  load = (workspace, ...batch) => this.sendBatch(`/admin/workspaces/${workspace}/data`, ...batch);
  stage = (workspace, load, ...batch) =>
    this.sendBatch(`/admin/workspaces/${workspace}/loads/${load}/rows`, ...batch);
  commit = (workspace, load, rows) =>
    this.send('POST', `/admin/workspaces/${workspace}/loads/${load}/commit`, { json: { rows } });

  // These three must succeed.
  read = async (...args) => expectStatus(await this.get(...args), 200);
  set = async (...args) => expectStatus(await this.put(...args), 200);
  remove = async (path) => expectStatus(await this.delete(path), 204);
}

let workspaces = 0;

/**
 * Adds a workspace on a plan of its own, which has the same id, and returns that id. Staff reach
 * it. Options: members (logins, or an object of roles), brands (the first is its own; each is a
 * name or a whole brand), cap, quota, retentionDays.
 */
export async function addWorkspace(stack, options = {}) {
  const { members = [], brands = ['Acme'], cap = 100, quota = null, retentionDays = 1 } = options;
  const admin = AdminCaller.of(stack);
  const id = `workspace-${++workspaces}`;
  await admin.set(`/plans/${id}`, {
    report_types: ['basic', 'advanced'],
    max_active_jobs: cap,
    monthly_quota: quota,
    retention_days: retentionDays,
  });
  await admin.set(`/workspaces/${id}`, { plan: id });
  const roles = Array.isArray(members) ? members.map((login) => [login]) : Object.entries(members);
  for (const [login, role] of roles)
    await admin.set(`/workspaces/${id}/members/${login}`, { role });
  const whole = (brand) => (typeof brand === 'string' ? { name: brand } : brand);
  const rows = brands.map((brand, i) => ({ ...whole(brand), is_own: i === 0 }));
  if (rows.length > 0) await loadInTurn(admin, id, { brands: rows });
  return id;
}

let lastLoad = Promise.resolve();

/** One at a time, since report-api refuses a third load while two are under way. */
function loadInTurn(admin, ...load) {
  const loaded = lastLoad.then(async () => expectStatus(await admin.load(...load), 200));
  lastLoad = loaded.catch(() => {});
  return loaded;
}

let answers = 0;

/** A whole answer on the topic of `order`, which is like no other unless `fields` has an id. */
export const anAnswer = (fields = {}) => ({
  engine: 'engine',
  prompt: 'onboarding',
  text: 'Acme',
  time: '2026-03-05T12:00:00Z',
  id: ++answers,
  ...fields,
});

export const jsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

/** Each item is the fields for `anAnswer`. A gap leaves that many positions empty before them. */
export async function addAnswers(stack, workspace, items, { gap = 0 } = {}) {
  for (let at = 0; at < items.length; at += 1000) {
    const batch = { answers: items.slice(at, at + 1000).map((fields) => anAnswer(fields)) };
    await loadInTurn(AdminCaller.of(stack), workspace, batch, { first_line: at ? 1 : gap + 1 });
  }
}

/**
 * Runs `sql` in a transaction that lasts until `release` or the end of the test. `blocks` waits
 * until so many sessions wait for it, or for one another behind it.
 */
export async function holdLock(stack, t, sql) {
  const client = new pg.Client(stack.env.TENANTGATE_DATABASE_URL);
  await client.connect();
  t.after(() => client.end());
  await client.query(`BEGIN; ${sql}`);
  const waiting = `WITH RECURSIVE line (pid) AS (
      SELECT pg_backend_pid() UNION SELECT waiter.pid FROM pg_locks waiter, line
      WHERE NOT granted AND line.pid = ANY (pg_blocking_pids(waiter.pid)))
    SELECT FROM line OFFSET 1`;
  return {
    sql: (text, values) => client.query(text, values),
    blocks: (count) =>
      eventually(async () => {
        assert.equal((await client.query(waiting)).rowCount, count);
        return true;
      }),
    release: () => client.query('COMMIT'),
  };
}

/** Makes every report wait in mid-job, and every load before it adds anything. */
export const holdAnswers = (stack, t) => holdLock(stack, t, 'LOCK TABLE reports.answers');

/** Makes a workspace's reports wait at the answer in this position, and holds up nothing else. */
export async function holdAtPosition(stack, t, workspace, position) {
  const name = `${workspace} ${position}`;
  const worker = new URL(stack.env.JOB_WORKER_DATABASE_URL).username;
  await stack.sql(`CREATE POLICY "${name}" ON reports.answers AS RESTRICTIVE TO "${worker}" USING (
    CASE WHEN workspace_id = '${workspace}' AND position = ${position}
    THEN pg_advisory_xact_lock_shared(hashtext('${name}'))::text = '' ELSE true END)`);
  return holdLock(stack, t, `SELECT pg_advisory_xact_lock(hashtext('${name}'))`);
}

const children = new Set();
process.on('exit', () => children.forEach((child) => child.kill('SIGKILL')));

/**
 * Runs a service with these variables and no others, until `stop` or the end of the test. It must
 * then exit cleanly. Returns {logs, logged, freeze, thaw, kill, stop}.
 */
export async function runService(stack, t, name, variables) {
  const env = { LISTEN_OPS: '127.0.0.1:0', ...variables };
  const child = spawn(join(stack.env.STACK_BIN, name), { env });
  const closed = once(child, 'close').finally(() => children.delete(child));
  let output = '';
  let killed = false;
  children.add(child);
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => (output += text));
  }

  const service = {
    logs(filter = {}) {
      const matches = (line) => Object.entries(filter).every(([key, value]) => line[key] === value);
      return output.split('\n').map(parseJson).filter(Boolean).filter(matches);
    },
    logged: (filter) => eventually(() => service.logs(filter)[0], { what: JSON.stringify(filter) }),
    freeze: () => freeze(child.pid),
    thaw: () => thaw(child.pid),
    async kill() {
      killed = child.kill('SIGKILL');
      await closed;
    },
    async stop() {
      child.kill('SIGCONT'); // First, since it would hang the check for leaks.
      child.kill('SIGTERM');
      const [status] = await closed;
      assert.ok(killed || status === 0, `${name} ended with ${status}:\n${output}`);
    },
  };
  // A hook that threw would skip the others, and the services that they stop would hang the file.
  t.after(() =>
    service.stop().catch((error) => {
      console.error(error.message);
      process.exitCode = 1;
    }),
  );
  await service.logged({ message: 'started' });
  return service;
}

/** A job-worker of the test's own. */
export const runWorker = (stack, t, variables = {}) =>
  runService(stack, t, 'job-worker', {
    JOB_WORKER_DATABASE_URL: stack.env.JOB_WORKER_DATABASE_URL,
    REDIS_URL: stack.env.REDIS_URL,
    DATABASE_SECONDS: '60', // or a job that a test holds up would time out
    ...variables,
  });

/** A report-api of the test's own, with no Redis and no admin listener. Adds its `url`. */
export async function runReportApi(stack, t, variables = {}) {
  const address = `127.0.0.1:${stack.sparePort()}`;
  const service = await runService(stack, t, 'report-api', {
    LISTEN_PUBLIC: address,
    REPORT_API_DATABASE_URL: stack.env.REPORT_API_DATABASE_URL,
    REPORT_API_ISSUER: stack.env.STACK_ISSUER,
    REPORT_API_ISSUER_INTERNAL_URL: stack.env.STACK_ISSUER_INTERNAL_URL,
    REPORT_API_CLIENT_ID: 'report-api',
    ...variables,
  });
  return { ...service, url: `http://${address}` };
}
