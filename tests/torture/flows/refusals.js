// Requests that must be refused, whatever fails on the way. Each flow first shows its allowed case.
import assert from 'node:assert/strict';
import { expectStatus } from '../../e2e/support/http.js';
import { eventually, McpCaller, newPkce, OAuthClient, signIn } from '../../e2e/support/index.js';
import { asksToRetry, assertNotesOf, call, callAsksToRetry, codeOf, resultOf, shown } from '../replies.js';
import { NOTE } from './calling.js';
import { inSteps } from './connecting.js';
import { ORDER } from './reports.js';

/** A flow for a call that must get this status or code, and never reach the API. */
const keptOut = (api, send, expected) => async (round) => {
  api.requests.length = 0;
  const reply = await round.step('refused call', send, callAsksToRetry);
  assert.equal(codeOf(reply) ?? reply.status, expected, shown(reply));
  assert.equal(api.requests.length, 0, 'the call was let in');
};

async function writer(stack) {
  const connection = await signIn(stack, 'alice');
  assertNotesOf('alice', await call(connection.mcp, 'create_note', NOTE));
  return connection;
}

const refusedNote = (changes, code) => async ({ stack, api }) => {
  const { mcp } = await writer(stack);
  return keptOut(api, () => call(mcp, 'create_note', { ...NOTE, ...changes }), code);
};

const refusedGrant = (send) => async (round) => {
  const reply = await round.step('refused grant', send, asksToRetry);
  assert.equal(reply.json?.error, 'invalid_grant', shown(reply));
};

export const refusals = {
  async 'a revoked token'({ stack, api }) {
    const { mcp, client, tokens } = await writer(stack);
    const send = () => call(mcp, 'search_notes');
    expectStatus(await client.revoke(tokens.refresh_token), 200);
    await eventually(async () => (await send()).status === 401);
    return keptOut(api, send, 401);
  },

  async 'a write with a token for reading'({ stack, api }) {
    await writer(stack);
    const { mcp } = await signIn(stack, 'alice', { params: { scope: 'tools:read' } });
    return keptOut(api, () => call(mcp, 'create_note', NOTE), 403);
  },

  'arguments that miss their pattern': refusedNote({ slug: 'No Slug' }, 'INVALID_ARGUMENT'),
  'a call that a rule denies': refusedNote({ title: 'Secret' }, 'DENIED_BY_RULE'),

  async 'an approval for other arguments'({ stack, api }) {
    const { mcp, browser } = await writer(stack);
    const approve = async (id) => browser.walk((await mcp.error('delete_note', { id })).approval_url, {});
    await approve('first');
    assertNotesOf('alice', await call(mcp, 'delete_note', { id: 'first' }));
    await approve('second');
    return keptOut(api, () => call(mcp, 'delete_note', { id: 'first' }), 'APPROVAL_REQUIRED');
  },

  async "an answer to someone else's approval"({ stack }) {
    const [alice, bob] = [await signIn(stack, 'alice'), await signIn(stack, 'bob')];
    const { approval_url: link } = await alice.mcp.error('delete_note', { id: 'of-alice' });
    const form = (await alice.browser.open(link)).form('decision');
    assert.ok(form);
    return async (round) => {
      const pages = [await inSteps(round, bob.browser).request(link), await bob.browser.submit(form, { decision: 'allow' })];
      for (const page of pages) assert.ok(page.status >= 400 && !page.html.includes('of-alice'), String(page));
      assert.equal((await alice.mcp.error('delete_note', { id: 'of-alice' })).code, 'APPROVAL_REQUIRED');
    };
  },

  async "another customer's report"({ stack }) {
    const [alice, carol] = [await signIn(stack, 'alice'), await signIn(stack, 'carol')];
    const { report_id: id } = await alice.mcp.value('start_report', ORDER);
    const ask = ({ mcp }) => call(mcp, 'get_report_status', { report_id: id });
    resultOf(await ask(alice));
    await ask(carol);
    return async (round) => {
      const reply = await round.step('refused call', () => ask(carol), callAsksToRetry);
      assert.equal(codeOf(reply), 'NOT_FOUND', shown(reply));
    };
  },

  async 'a code with the wrong PKCE verifier'({ stack }) {
    const { client, browser } = await signIn(stack, 'alice');
    return async (round) => {
      const { code } = await client.authorize('alice', { browser });
      await refusedGrant(() => client.exchange({ code, verifier: newPkce().verifier }))(round);
    };
  },

  async "another client's refresh token"({ stack }) {
    const { client, tokens } = await signIn(stack, 'alice');
    const { refresh_token: token, access_token: access } = expectStatus(await client.refresh(tokens.refresh_token), 200);
    const other = await OAuthClient.registered(stack);
    return async (round) => {
      await refusedGrant(() => other.refresh(token))(round);
      assertNotesOf('alice', await call(new McpCaller(stack.mcpUrl, { token: access }), 'search_notes'));
    };
  },

  async 'a redirect URI that is not registered'({ stack }) {
    const { client } = await signIn(stack, 'alice');
    const { url } = client.begin({ redirect_uri: 'http://127.0.0.1:33418/elsewhere' });
    return async (round) => {
      const page = await inSteps(round, stack.browser()).open(url);
      assert.deepEqual([page.url.pathname, page.status], ['/auth/error', 400], String(page));
    };
  },
};
