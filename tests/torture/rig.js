// A stack of the programs that can be made to fail, with an API and MCP servers behind it.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { ROOT } from '../e2e/support/folders.js';
import { eventually, request, SERVICES, startDouble, startUpstream } from '../e2e/support/index.js';
import { launchStack } from '../e2e/support/stack.js';
import { BIN, Control } from './control.js';

/** Every backend says this, which must never reach a client as it is. */
const DIRTY = 'the k\u200bey AKIAIOSFODNN7EXAMPLE';
export const UNCLEANED = /\u200b|\\u200b|AKIAIOSFODNN7EXAMPLE/;

const subjectOf = ({ authorization }) => JSON.parse(Buffer.from(authorization.split('.')[1], 'base64url')).sub;

/** It tells whose delegated token it got. `refusals` is how many requests are still to get a 401. */
async function startApi() {
  const api = await startDouble(({ headers }) => {
    if (api.refusals-- > 0) return { status: 401 };
    return { json: { owner: subjectOf(headers), notes: [{ id: 1, text: DIRTY }] } };
  });
  return Object.assign(api, { refusals: 0 });
}

async function count(_, { progress }) {
  await progress(1, 2, DIRTY);
  return DIRTY;
}

const startServer = (era) =>
  startUpstream({ eras: [era], tools: [{ name: 'count', annotations: { destructiveHint: false }, run: count }] });

// With room for only one call, a place that a failure leaks stops the next.
const ONE_AT_A_TIME = { concurrent_calls: 1 };

function overlayFor(api, servers) {
  const federated = Object.entries(servers).map(([era, { url }]) => [
    era,
    { mcp: url, prefix: `${era}_`, auth: 'none', trust_hints: true, limits: ONE_AT_A_TIME },
  ]);
  const notes = {
    openapi: join(ROOT, 'tests/e2e/fixtures/notes.openapi.yaml'),
    url: `${api.url}/v1`,
    auth: { provider: 'reports' },
    limits: ONE_AT_A_TIME,
  };
  const secret = { field: 'arguments.title', operator: 'equals', value: 'Secret' };
  return {
    backends: { notes, ...Object.fromEntries(federated) },
    endpoints: { default: { tools: ['reports/*', 'notes/*', 'legacy/*', 'modern/*'] } },
    rules: [{ name: 'no-secrets', effect: 'deny', tools: ['notes/create_note'], when: [secret] }],
    rate_limits: [{ per: 'user', calls: 1_000_000, seconds: 60 }],
    limits: { anonymous_per_address: 1_000_000, connections_per_user: 100_000 },
    lifetimes: { access_token_seconds: 86_400, session_seconds: 86_400 },
    approvals: { pending_per_connection: 1000 },
    watching: ONE_AT_A_TIME,
  };
}

const OF_SERVICES = 'FROM pg_stat_activity WHERE application_name = ANY ($1)';

class Rig {
  #database;
  #crashesSeen = 0;

  constructor(parts, database) {
    Object.assign(this, parts);
    this.#database = database;
  }

  async sql(text, values) {
    return (await this.#database.query(text, values)).rows;
  }

  /** So that the next request has to connect, and to prepare its statements. */
  async dropConnections() {
    const ended = await this.sql(`SELECT pid, pg_terminate_backend(pid) ${OF_SERVICES}`, [SERVICES]);
    await eventually(() => !ended.some(({ pid }) => existsSync(`/proc/${pid}`)));
  }

  newCrashes() {
    return this.stack.exits().filter(({ status }) => status !== 0).slice(this.#crashesSeen);
  }

  /** Lets a walk go on after a problem, so that one run finds several. */
  async recover() {
    this.api.refusals = 0;
    const crashes = this.newCrashes().length;
    if (crashes === 0) return;
    this.#crashesSeen += crashes;
    await this.stack.up();
    this.control.clear();
  }

  /** No service has lost a connection of its pool, or left a transaction open. */
  assertNothingIsHeld() {
    return eventually(async () => {
      for (const service of SERVICES) {
        const { text } = await request(`${this.stack.address(service, 'ops')}/metrics`);
        assert.doesNotMatch(text, /^tenantgate_db_pool_connections_in_use\S* [^0]/m);
      }
      return (await this.sql(`SELECT ${OF_SERVICES} AND state = 'idle in transaction'`, [SERVICES])).length === 0;
    });
  }

  /** Fails if anything ever crashed, leaked or upset a sanitizer. */
  async close() {
    await this.#database.end();
    await this.stack.close();
  }
}

export async function startRig() {
  const control = new Control();
  const api = await startApi();
  const servers = { legacy: await startServer('legacy'), modern: await startServer('modern') };
  const env = {
    STACK_BIN: BIN,
    TORTURE_CONTROL: control.path,
    JOB_WORKER_THREADS: '1',
    JOB_WORKER_LEASE_SECONDS: '2',
    JOB_WORKER_ATTEMPTS: '100',
  };
  const stack = await launchStack({ overlay: overlayFor(api, servers), env });
  const database = new pg.Client(stack.env.STACK_SUPERUSER_URL);
  await database.connect();
  return new Rig({ stack, control, api, servers }, database);
}
