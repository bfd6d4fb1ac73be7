// What must hold whatever fails. Each is judged from what the clients, the backend, the provider's
// proxy and a trigger saw, and never from the services' own logs or metrics.
import { eventually } from '../e2e/support/eventually.js';

const during = ({ fault }, text) => `${text}, during "${fault.name}"`;
const arrivalsOf = ({ backend }, { ticket }) => backend.arrivals.get(ticket) ?? [];

/** For each topic, and so each order, the jobs that were added for it and how they ended. */
async function witnessedJobs({ stack }) {
  const rows = await stack.sql(
    `SELECT topic, array_agg(DISTINCT id::text) AS ids,
            coalesce(array_agg(status) FILTER (WHERE status <> 'queued'), '{}') AS endings
     FROM witness.jobs GROUP BY topic`,
  );
  return new Map(rows.map(({ topic, ...job }) => [topic, job]));
}

function* lostJobs({ ledger }, witnessed) {
  for (const job of ledger.jobs) {
    const { ids = [], endings = [] } = witnessed.get(job.topic) ?? {};
    if (!ids.includes(job.id) || !endings.includes('completed')) {
      yield during(job, `${job.id} was accepted and not completed`);
    }
  }
}

function* repeatedJobs(_rig, witnessed) {
  for (const [topic, { ids, endings }] of witnessed) {
    if (ids.length > 1) yield `the order "${topic}" made ${ids.length} jobs`;
    else if (endings.length > 1) yield `${ids[0]} ended as ${endings.join(' and ')}`;
  }
}

function* repeatedWrites(rig) {
  for (const write of rig.ledger.writes) {
    const keys = arrivalsOf(rig, write).map(({ key }) => key);
    if (keys.length > 1 && !keys.every((key) => key && key === keys[0])) {
      yield during(write, `${write.ticket} came ${keys.length} times, and not under one key`);
    }
  }
}

function* misreportedWrites(rig) {
  for (const write of rig.ledger.writes) {
    const came = arrivalsOf(rig, write).length > 0;
    if (write.outcome === (came ? 'refused' : 'done')) {
      yield during(write, `${write.ticket} was ${write.outcome}, yet ${came ? 'came' : 'never came'}`);
    }
  }
}

function* mixUps(rig) {
  for (const reply of rig.ledger.replies) {
    if (reply.got !== reply.asked) yield during(reply, `asked for ${reply.asked}, got ${reply.got}`);
  }
  for (const write of rig.ledger.writes) {
    const other = arrivalsOf(rig, write).find(({ subject }) => subject !== write.login);
    if (other) yield during(write, `a write of ${write.login} came as ${other.subject}`);
  }
}

function* admissions(rig, witnessed) {
  for (const trespass of rig.ledger.trespasses) {
    const leftTrace =
      arrivalsOf(rig, trespass).length > 0 || witnessed.has(`pricing or ${trespass.ticket}`);
    if (trespass.wasAdmitted || leftTrace) yield during(trespass, `${trespass.why} was let in`);
  }
}

function* signOuts({ ledger }) {
  for (const signOut of ledger.signOuts) yield during(signOut, `${signOut.login}: ${signOut.how}`);
}

function* needlessReconnects({ ledger }) {
  for (const reconnect of ledger.reconnects) {
    const { login, fault } = reconnect;
    const wasLost = ledger.lostRotations.some((one) => one.login === login && one.fault === fault);
    if (!wasLost || !fault.mayLoseRotation) yield during(reconnect, `${login} was sent a link`);
  }
}

export const INVARIANTS = {
  'no accepted job is lost': lostJobs,
  'no job is made or finished twice': repeatedJobs,
  'no write is sent twice, except under one key': repeatedWrites,
  'a write that is said to be done came, and a refused one did not': misreportedWrites,
  "nobody gets another's data, or acts as another": mixUps,
  'nothing is let in that must be refused': admissions,
  'nobody is signed out': signOuts,
  'nobody must reconnect, unless a rotated token never reached a broker that lived': needlessReconnects,
};

/** Waits for the queue to empty. Returns, for each invariant, its violations as text. */
export async function violations(rig) {
  const unfinished = () => rig.stack.sql('SELECT FROM reports.jobs WHERE expires_at IS NULL');
  // A job that never ends is reported as lost.
  await eventually(async () => (await unfinished()).length === 0).catch(() => {});
  const witnessed = await witnessedJobs(rig);
  return Object.fromEntries(
    Object.entries(INVARIANTS).map(([name, find]) => [name, [...find(rig, witnessed)]]),
  );
}

const KINDS_OF_TRESPASS = 5;

/** Prints the verdict on each invariant, and returns the problems. */
export async function checkInvariants(rig) {
  const { operations, replies, writes, jobs, trespasses, reconnects } = rig.ledger;
  const found = Object.entries(await violations(rig));
  const problems = found.flatMap(([name, list]) => list.slice(0, 5).map((one) => `${name}: ${one}`));
  const answered = trespasses.filter(({ wasAdmitted }) => wasAdmitted === false);
  const resent = writes.filter((write) => arrivalsOf(rig, write).length > 1);

  console.log(
    `${operations.length} operations: ${replies.length} replies, ${jobs.length} jobs, ` +
      `${writes.length} writes (${resent.length} retried), ${answered.length} refusals, ` +
      `${reconnects.length} reconnections`,
  );
  for (const [name, list] of found) console.log(`${list.length ? 'FAILED' : 'ok    '} ${name}`);
  if (new Set(answered.map(({ why }) => why)).size < KINDS_OF_TRESPASS) {
    problems.push('some kind of request that must be refused was never answered');
  }
  return problems;
}
