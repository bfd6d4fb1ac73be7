// The reference backend, through the gateway.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { eventually, signIn } from '../../e2e/support/index.js';
import { call, callAsksToRetry, isUnconfirmed, resultOf } from '../replies.js';

export const ORDER = { workspace_id: 'team-red', topic: 'onboarding', report_type: 'advanced' };

const valueOf = (reply) => resultOf(reply).structuredContent;
const order = (mcp, key = randomUUID()) => call(mcp, 'start_report', { ...ORDER, idempotency_key: key });
const fetchResult = (mcp, id) => call(mcp, 'get_report_result', { report_id: id, wait_seconds: 25 });

const HURRY = `UPDATE reports.jobs SET due_at = now()
               WHERE id = $1 AND status = 'queued' AND due_at > now() RETURNING id`;

async function wakeWorker({ env }) {
  const { hostname, port, password } = new URL(env.REDIS_URL);
  const commands = `AUTH ${password}\r\nXADD reports:jobs * event queued\r\nQUIT\r\n`;
  const socket = connect(port, hostname);
  socket.write(commands);
  assert.doesNotMatch(await text(socket), /^-/m);
}

/** Does not wait out the pause before another attempt. */
async function finished(rig, mcp, id) {
  await eventually(async () => {
    if ((await rig.sql(HURRY, [id])).length > 0) await wakeWorker(rig.stack);
    const [{ status }] = await rig.sql('SELECT status FROM reports.jobs WHERE id = $1', [id]);
    return !['queued', 'running'].includes(status);
  });
  return valueOf(await fetchResult(mcp, id));
}

const findings = ({ status, summary, observations, share_of_voice }) => ({ status, summary, observations, share_of_voice });

async function withFirstReport(rig) {
  await rig.sql('UPDATE reports.plans SET monthly_quota = NULL, max_active_jobs = 100000');
  const { mcp } = await signIn(rig.stack, 'alice');
  const first = await finished(rig, mcp, valueOf(await order(mcp)).report_id);
  assert.equal(first.status, 'completed');
  return { mcp, first };
}

const whileFailing = (task) => async (rig) => {
  const { mcp, first } = await withFirstReport(rig);
  return async (round) => {
    const report = await round.during(task, async () => finished(rig, mcp, valueOf(await order(mcp)).report_id));
    assert.deepEqual(findings(report), findings(first));
  };
};

export const reports = {
  async 'ordering a report'(rig) {
    const { mcp } = await withFirstReport(rig);
    return async (round) => {
      const key = randomUUID();
      const mayRepeat = (reply) => callAsksToRetry(reply) || isUnconfirmed(reply);
      const { report_id: id } = valueOf(await round.step('order', () => order(mcp, key), mayRepeat));
      const ordered = await rig.sql('DELETE FROM reports.jobs WHERE idempotency_key = $1 RETURNING id, topic', [key]);
      assert.deepEqual(ordered, [{ id, topic: ORDER.topic }]);
    };
  },

  async 'reading a report'(rig) {
    const { mcp, first } = await withFirstReport(rig);
    return async (round) => {
      const reply = await round.step('result', () => fetchResult(mcp, first.report_id), callAsksToRetry);
      assert.deepEqual(valueOf(reply), first);
    };
  },

  'running a report': whileFailing('running jobs'),
  'waking a worker through Redis': whileFailing('waking workers'),
};
