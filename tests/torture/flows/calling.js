// Tool calls of someone who is connected.
import assert from 'node:assert/strict';
import { eventually, MODERN, signIn } from '../../e2e/support/index.js';
import { assertNotesOf, call, callAsksToRetry, codeOf, isUnconfirmed, resultOf, shown } from '../replies.js';
import { inSteps } from './connecting.js';

export const NOTE = { title: 'Plan', color: 'blue', slug: 'plan' };

/**
 * A step with a write. It reaches the backend at most once, though the client retries whenever
 * it is asked to. Returns the reply, or nothing if that leaves the outcome open.
 */
async function write(round, name, send, received) {
  const reply = await round.step(name, send, (first) => {
    const asks = callAsksToRetry(first);
    assert.ok(!asks || received().length === 0, `the write was sent, yet a retry is invited: ${shown(first)}`);
    return asks;
  });
  assert.ok(received().length <= 1, 'the write was sent twice');
  return round.hasFailed(name) && isUnconfirmed(reply) ? undefined : reply;
}

function linkOf(reply) {
  assert.equal(codeOf(reply), 'APPROVAL_REQUIRED', shown(reply));
  return reply.json.result.structuredContent.error.approval_url;
}

async function approve(round, browser, link) {
  const question = await inSteps(round, browser).open(link);
  assert.match(question.text, /delete_note/);
  const page = await browser.submit(question.form('decision'), { decision: 'allow' });
  delete browser.request;
  // If the first press counted, the second finds the question answered.
  if (!round.hasFailed('POST /auth/approve')) assert.match(page.text, /Approved/);
}

const upstreamCall = (era, revision) => async ({ stack, servers }) => {
  const { mcp } = await signIn(stack, 'alice', { revision });
  if (revision !== MODERN) await mcp.initialize();
  const send = () => call(mcp, `${era}_count`, {}, { progressToken: 'p' });
  const expected = resultOf(await send());
  return async (round) => {
    servers[era].requests.length = 0;
    const reply = await write(round, `${era} server`, send, () => servers[era].received('tools/call'));
    assert.deepEqual(resultOf(reply ?? (await send())), expected);
  };
};

let notes = 0;

export const calling = {
  async 'a warm read'({ stack }) {
    const people = { alice: await signIn(stack, 'alice'), carol: await signIn(stack, 'carol') };
    const read = (login) => call(people[login].mcp, 'search_notes', { q: 'plan', limit: 5 });
    assertNotesOf('alice', await read('alice'));
    return async (round) => {
      assertNotesOf('carol', await read('carol'));
      assertNotesOf('alice', await round.step('warm read', () => read('alice'), callAsksToRetry));
    };
  },

  async 'a write'({ stack, api }) {
    const { mcp } = await signIn(stack, 'alice');
    const send = () => call(mcp, 'create_note', NOTE);
    assertNotesOf('alice', await send());
    return async (round) => {
      api.requests.length = 0;
      const reply = await write(round, 'write', send, () => api.requests);
      assertNotesOf('alice', reply ?? (await send()));
      for (const { json } of api.requests) assert.deepEqual(json, NOTE);
    };
  },

  async 'an approved destructive call'({ stack, api }) {
    const { mcp, browser } = await signIn(stack, 'alice');
    return async (round) => {
      const id = `note-${++notes}`;
      const send = () => call(mcp, 'delete_note', { id });
      api.requests.length = 0;
      const link = linkOf(await round.step('asking for approval', send, callAsksToRetry));
      await approve(round, browser, link);
      assert.equal(api.requests.length, 0);

      let reply = await write(round, 'approved call', send, () => api.requests);
      // An approval is spent before the call is sent, so it may have to be given again.
      if (reply && round.hasFailed('approved call') && codeOf(reply) === 'APPROVAL_REQUIRED') {
        await browser.walk(linkOf(reply), {});
        reply = await send();
      }
      if (reply) assertNotesOf('alice', reply);
      assert.ok(api.requests.length <= 1 && api.requests.every(({ path }) => path === `/v1/notes/${id}`));
    };
  },

  'a call to a legacy MCP server': upstreamCall('legacy', '2025-11-25'),
  'a call to a modern MCP server': upstreamCall('modern', MODERN),

  async 'storing audit events'(rig) {
    const { mcp } = await signIn(rig.stack, 'auditee');
    const stored = async () => {
      const sql = `SELECT FROM gateway.audit_events JOIN gateway.users u ON u.id = user_id
                   WHERE u.subject = 'auditee' AND tool IS NOT NULL`;
      return (await rig.sql(sql)).length;
    };
    let calls = 0;
    return async (round) => {
      await round.during('storing audit events', async () => {
        assertNotesOf('auditee', await call(mcp, 'search_notes'));
        calls++;
        await eventually(async () => (await stored()) >= calls);
      });
      assert.equal(await stored(), calls);
    };
  },
};
