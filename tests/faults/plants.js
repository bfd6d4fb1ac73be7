// Breaks each invariant on purpose, on the running stack, to show that its check can fail.
import { eventually } from '../e2e/support/eventually.js';
import { INVARIANTS, violations } from './invariants.js';
import * as operations from './operations.js';
import { recovery } from './recovery.js';

const OUTAGE_MS = 1500;

const failing = (operation) => operation.catch(() => {});
const newestWrite = ({ ledger }) => ledger.writes.at(-1);

/** Each has the name of the check in invariants.js that must notice it. */
const PLANTS = {
  async repeatedJobs(rig, resident) {
    await operations.report(rig, resident);
    await rig.stack.sql(
      `UPDATE reports.jobs SET status = 'queued', result = NULL, expires_at = NULL, due_at = now()
       WHERE id = $1`,
      [resident.lastReport],
    );
  },

  async repeatedWrites(rig, resident) {
    await operations.write(rig, resident);
    await resident.call('add_entry', { ticket: newestWrite(rig).ticket });
  },

  async misreportedWrites(rig, resident) {
    rig.backend.isDown = true;
    await failing(operations.write(rig, resident));
    rig.backend.isDown = false;
    await resident.call('add_entry', { ticket: newestWrite(rig).ticket });
  },

  mixUps(rig, resident) {
    const other = rig.residents.find((one) => one !== resident);
    return operations.readEntry(rig, { login: resident.login, call: other.call.bind(other) });
  },

  async admissions(rig, resident) {
    await resident.refresh();
    await failing(operations.trespassWith(rig, 'a good token', resident.tokens.access_token));
  },

  async needlessReconnects(rig, resident) {
    await rig.stack.sql(
      `WITH gone AS (DELETE FROM broker.grants
         WHERE user_id = (SELECT id FROM gateway.users WHERE subject = $1) RETURNING user_id)
       INSERT INTO gateway.revocations (owner) SELECT user_id FROM gone`,
      [resident.login],
    );
    const wasAsked = () => rig.ledger.reconnects.at(-1)?.fault === rig.ledger.fault;
    await eventually(() => failing(operations.readEntry(rig, resident)).then(wasAsked));
  },

  async lostJobs(rig, resident) {
    await rig.stack.stop('job-worker');
    const { id } = await operations.orderReport(rig, resident);
    await rig.stack.sql('DELETE FROM reports.jobs WHERE id = $1', [id]);
  },

  async signOuts(rig, resident) {
    await rig.client.revoke(resident.tokens.refresh_token);
    await failing(resident.refresh());
  },
};

/** With the load stopped. Returns the problems. */
export async function plantViolations(rig) {
  const problems = [];
  rig.ledger.fault = { name: 'a planted violation' };
  const byCheck = Object.fromEntries(Object.entries(INVARIANTS).map(([name, find]) => [find.name, name]));
  for (const [check, name] of Object.entries(byCheck)) {
    if (!PLANTS[check]) problems.push(`nothing is planted for: ${name}`);
  }
  for (const [check, plant] of Object.entries(PLANTS)) {
    const count = async () => (await violations(rig))[byCheck[check]].length;
    const before = await count();
    await plant(rig, rig.residents[0]);
    if ((await count()) === before) problems.push(`a planted violation was missed: ${byCheck[check]}`);
  }
  if (problems.length === 0) console.log('ok     each of them fails when a violation is planted');
  return problems;
}

/** With the load running: an outage that lingers must show in the time to recovery. */
export async function plantSlowRecovery(rig) {
  const { ledger, backend } = rig;
  ledger.fault = { name: 'a planted outage' };
  const since = performance.now();
  const failedLate = ({ failure, began }) => failure && began > since + OUTAGE_MS;
  backend.isDown = true;
  const seconds = recovery(rig, since);
  await eventually(() => ledger.operations.some(failedLate));
  backend.isDown = false;
  return (await seconds) * 1000 > OUTAGE_MS ? [] : ['a planted outage was not measured'];
}
