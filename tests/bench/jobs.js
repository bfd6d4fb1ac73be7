// Small jobs over many workspaces, from the HTTP order to the stored report, beside Graphile Worker
// running empty jobs on the same Postgres.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Logger, makeWorkerUtils } from 'graphile-worker';
import pg from 'pg';
import { eventually } from '../e2e/support/eventually.js';
import { writeAnswers } from './answers.js';
import { Callers } from './callers.js';
import { inParallel, median, onStack, percentile, printTable } from './support.js';
import { secondsFor, tenantgate } from './support.js';

const WORKSPACES = 50;
const ANSWERS = 5;
const JOBS = 10_000;
const CALLERS = 32;
const ROUNDS = 3;
const IDLE_JOBS = 200;
const IDLE_PAUSE_MS = 25;

async function addCustomer(stack, file, name) {
  await tenantgate(stack, 'workspaces', 'set', name, '--plan', 'bench');
  await tenantgate(stack, 'members', 'set', name, name);
  await tenantgate(stack, 'load', name, file);
  const { access_token: token } = await stack.idp.tokensFor(name);
  return {
    headers: `Authorization: Bearer ${token}\r\n`,
    body: JSON.stringify({ workspace_id: name, topic: 'onboarding', report_type: 'basic' }),
  };
}

async function ours(stack, database) {
  const file = join(stack.dir, 'answers.jsonl');
  await writeAnswers(file, ANSWERS, 100);
  const limits = ['--max-active-jobs', String(JOBS), '--monthly-quota', String(10 * JOBS)];
  await tenantgate(stack, 'plans', 'set', 'bench', ...limits);
  const customers = [];
  for (let n = 0; n < WORKSPACES; n++) customers.push(await addCustomer(stack, file, `team-${n}`));

  const callers = new Callers(stack.env.STACK_REPORT_API_URL);
  let ordered = 0;
  async function add(n) {
    const { headers, body } = customers[n % WORKSPACES];
    const keyed = `${headers}Idempotency-Key: order-${++ordered}\r\n`;
    const { status, text } = await callers.post('/api/reports', keyed, body);
    assert.equal(status, 202, text);
    return JSON.parse(text).report_id;
  }
  const count = async (where) =>
    (await database.query(`SELECT count(*)::int FROM reports.jobs WHERE ${where}`)).rows[0].count;
  return {
    add,
    isIdle: async () => (await count('expires_at IS NULL')) === 0,
    async startTimes(sent) {
      assert.equal(await count(`status = 'completed'`), ordered);
      const claims = stack.logs('job-worker').filter(({ message }) => message === 'job claimed');
      const started = new Map(claims.map((line) => [line.report_id, Date.parse(line.time)]));
      return sent.map(({ id }) => started.get(id));
    },
    addTimed: add,
    signal: (name) => process.kill(stack.pid('job-worker'), name),
    close: () => callers.close(),
  };
}

async function graphile(stack, database) {
  const connectionString = stack.env.TENANTGATE_DATABASE_URL;
  const worker = fork(join(import.meta.dirname, 'graphile-worker.js'), {
    env: { DATABASE_URL: connectionString },
  });
  await once(worker, 'message');
  const started = [];
  worker.on('message', (time) => started.push(time));
  const logger = new Logger(() => () => {});
  const queue = await makeWorkerUtils({ connectionString, maxPoolSize: 8, logger });
  return {
    add: (n) => queue.addJob('empty', { n }),
    isIdle: async () => (await database.query('SELECT FROM graphile_worker.jobs LIMIT 1')).rowCount === 0,
    addTimed: () => queue.addJob('timed'),
    startTimes: () => started,
    signal: (name) => worker.kill(name),
    async close() {
      worker.disconnect();
      await Promise.all([once(worker, 'exit'), queue.release()]);
    },
  };
}

/** Jobs a second: accepted while the worker is stopped, worked off afterwards, and both at once. */
async function ratesOf(queue) {
  const accept = () => inParallel(JOBS, CALLERS, queue.add);
  const finish = () => eventually(queue.isIdle, { seconds: 300 });
  queue.signal('SIGSTOP');
  const accepted = await secondsFor(accept).finally(() => queue.signal('SIGCONT'));
  const finished = await secondsFor(finish);
  const both = await secondsFor(() => accept().then(finish));
  return [accepted, finished, both].map((seconds) => JOBS / seconds);
}

/** From just before the order is sent, so this includes accepting it. */
async function delaysOf(queue) {
  const sent = [];
  for (let n = 0; n < IDLE_JOBS; n++) {
    await sleep(IDLE_PAUSE_MS);
    sent.push({ at: Date.now(), id: await queue.addTimed(n) });
  }
  await eventually(queue.isIdle);
  return (await queue.startTimes(sent)).map((time, n) => time - sent[n].at);
}

await onStack({}, async (stack) => {
  const database = new pg.Client(stack.env.TENANTGATE_DATABASE_URL);
  await database.connect();
  const queues = {
    Tenantgate: await ours(stack, database),
    'Graphile Worker': await graphile(stack, database),
  };
  const rates = Object.values(queues).map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [n, queue] of Object.values(queues).entries()) rates[n].push(await ratesOf(queue));
  }
  const rows = [['Jobs/s', 'Accepted', 'Run', 'Both at once', 'Order to start, p50 ms', 'p99 ms']];
  for (const [n, [name, queue]] of Object.entries(queues).entries()) {
    const delays = await delaysOf(queue);
    const medians = rates[n][0].map((_, kind) => median(rates[n].map((round) => round[kind])));
    const figures = [...medians, median(delays), percentile(delays, 0.99)];
    rows.push([name, ...figures.map(Math.round)]);
    await queue.close();
  }
  await database.end();
  printTable(rows);
});
