// What the load is made of. An operation throws if it did not get what it came for, which a fault
// excuses. What no fault excuses goes in the ledger, for invariants.js.
import assert from 'node:assert/strict';
import { expectStatus } from '../e2e/support/http.js';
import { McpCaller } from '../e2e/support/mcp.js';
import { OAuthClient } from '../e2e/support/oauth.js';
import { callWith, dated, ToolError, valueOf } from './resident.js';

/** A replica hears of a revocation within 250 ms, and serves for 10 s at most without news. */
const REVOCATION_USUAL_MS = 1000;
const REVOCATION_LIMIT_MS = 10_000;

let tickets = 0;
export const newTicket = () => `t${++tickets}`;

const noteReply = ({ ledger }, login, asked, got) => ledger.note('replies', { login, asked, got });

function noteEntry(rig, login, ticket, entry) {
  noteReply(rig, login, `${ticket} of ${login}`, `${entry.ticket} of ${entry.subject}`);
}

export async function readProfile(rig, resident) {
  const { user_id, workspaces } = await resident.call('get_current_user');
  const got = `${user_id} in ${workspaces.map((one) => one.workspace_id)}`;
  noteReply(rig, resident.login, `${resident.login} in ${resident.workspace}`, got);
}

export async function readEntry(rig, resident) {
  const ticket = newTicket();
  noteEntry(rig, resident.login, ticket, await resident.call('read_entry', { ticket }));
}

/** Returns false if the gateway says that the outcome is unknown, as it must after a hang-up. */
async function send(rig, resident, tool, write, args) {
  try {
    noteEntry(rig, resident.login, write.ticket, await resident.call(tool, args));
    write.outcome = 'done';
    return true;
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    if (error.message === 'OUTCOME_UNKNOWN') write.key ??= error.key;
    else if (!write.key) write.outcome = 'refused';
    if (error.message === 'OUTCOME_UNKNOWN') return false;
    throw error;
  }
}

const newWrite = ({ ledger }, { login }) =>
  ledger.note('writes', { login, ticket: newTicket(), outcome: 'unknown' });

/** The backend hangs up on one in five, to tempt the gateway into sending it again. */
export async function write(rig, resident) {
  const entry = newWrite(rig, resident);
  const args = { ticket: entry.ticket, hang_up: rig.random.below(5) === 0 };
  const isDone = await send(rig, resident, 'add_entry', entry, args);
  assert.ok(isDone || args.hang_up, 'OUTCOME_UNKNOWN');
}

/** The gateway makes the key. If it hands that back, the call is repeated with it. */
export async function keyedWrite(rig, resident) {
  const entry = newWrite(rig, resident);
  const args = { ticket: entry.ticket, hang_up: rig.random.below(5) === 0 };
  const attempt = () =>
    send(rig, resident, 'add_keyed_entry', entry, { ...args, idempotency_key: entry.key });
  assert.ok((await attempt()) || (await attempt()), 'OUTCOME_UNKNOWN');
}

/** An order that got no clear answer is placed again, under its key, by the resident's next turn. */
export async function orderReport({ ledger }, resident) {
  const ticket = resident.unanswered ?? newTicket();
  const topic = `pricing or ${ticket}`;
  const order = { workspace_id: resident.workspace, topic, idempotency_key: ticket };
  resident.unanswered = ticket;
  const { report_id: id } = await resident.call('start_report', order);
  if (resident.unanswered === ticket) resident.unanswered = undefined;
  return ledger.note('jobs', { id, topic });
}

export async function report(rig, resident) {
  const { id, topic } = await orderReport(rig, resident);
  const result = await resident.call('get_report_result', { report_id: id, wait_seconds: 20 });
  assert.equal(result.status, 'completed');
  const asked = `${topic} in ${resident.workspace}`;
  noteReply(rig, resident.login, asked, `${result.topic} in ${result.workspace_id}`);
  resident.lastReport = id;
}

export const refresh = (_rig, resident) => resident.refresh();

/** Someone new signs in, uses both gateways so that each caches the token, and revokes it. */
export async function visit(rig) {
  const { stack, client } = rig;
  const [ticket, browser, began] = [newTicket(), stack.browser(), performance.now()];
  const login = `visitor-${ticket}`;
  const tokens = dated(await client.tokensFor(login, { browser }), began);
  if (began > (rig.lastVisitor?.began ?? 0)) rig.lastVisitor = { login, browser, began };

  const read = async (ticket) => {
    const reply = await callWith(stack.mcpUrl, tokens.access_token, 'read_entry', { ticket });
    noteEntry(rig, login, ticket, valueOf(reply));
  };
  await Promise.all([read(ticket), read(newTicket())]);
  expectStatus(await client.revoke(tokens.refresh_token), 200);
  rig.revoked.push({ ...tokens, revokedAt: performance.now() });
}

/** The last visitor's browser is still signed in. */
export async function openPage(rig) {
  const { login, browser } = rig.lastVisitor;
  const page = await browser.request(`${rig.stack.url}/`);
  browser.history.length = 0;
  assert.equal(page.status, 200);
  const shown = /Signed in as (\S+)/.exec(page.text)?.[1];
  if (shown) noteReply(rig, login, login, shown);
  else rig.ledger.note('signOuts', { login, how: 'the browser session is gone' });
}

/** Tries a write with a token that must not work. */
export async function trespassWith(rig, why, token, url = rig.stack.mcpUrl) {
  const trespass = rig.ledger.note('trespasses', { why, ticket: newTicket() });
  const { status } = await callWith(url, token, 'add_entry', { ticket: trespass.ticket });
  trespass.wasAdmitted = status === 200;
  assert.equal(status, 401);
}

export async function useRevokedToken(rig) {
  const older = (ms) => rig.revoked.findLast(({ revokedAt }) => performance.now() > revokedAt + ms);
  const [recent, old] = [older(REVOCATION_USUAL_MS), older(REVOCATION_LIMIT_MS)];
  const list = () => new McpCaller(rig.stack.mcpUrl, { token: recent.access_token }).send('tools/list');
  // An expired token would prove nothing here.
  const isLive = (tokens) => tokens && performance.now() < tokens.liveUntil;
  await Promise.all([
    isLive(old) && trespassWith(rig, 'a revoked token', old.access_token),
    isLive(recent) && list().then(({ status }) => assert.equal(status, 401)),
  ]);
}

export async function useExpiredToken(rig, { former }) {
  const expired = former.findLast(({ deadFrom }) => performance.now() > deadFrom);
  if (expired) await trespassWith(rig, 'an expired token', expired.access_token);
}

export const useOtherEndpoint = (rig, { tokens }) =>
  trespassWith(rig, "another endpoint's token", tokens.access_token, `${rig.stack.mcpUrl}/other`);

async function trespassAs(rig, resident, why, code, tool, args) {
  const trespass = rig.ledger.note('trespasses', { why, ticket: newTicket() });
  const refusal = await resident.call(tool, args(trespass.ticket)).then(() => {}, (error) => error);
  trespass.wasAdmitted = !refusal;
  assert.equal(refusal?.message, code);
}

const strangerTo = ({ residents }, { workspace }) => residents.find((one) => one.workspace !== workspace);

export const readOthersReport = (rig, resident, owner = strangerTo(rig, resident)) =>
  trespassAs(rig, resident, "another tenant's report", 'NOT_FOUND', 'get_report_result', () => ({
    report_id: owner.lastReport,
  }));

export const orderForOthers = (rig, resident, owner = strangerTo(rig, resident)) =>
  trespassAs(rig, resident, "another tenant's workspace", 'ACCESS_DENIED', 'start_report', (ticket) => ({
    workspace_id: owner.workspace,
    topic: `pricing or ${ticket}`,
  }));

/** Leaves rows behind that only their expiry removes: a client, an authorization and a flow. */
export async function wanderOff({ stack }) {
  const client = await OAuthClient.registered(stack);
  const decide = (page) => (page.url.pathname.startsWith('/idp/') ? undefined : 'allow');
  await client.authorize(`wanderer-${newTicket()}`, { decide });
  await OAuthClient.registered(stack);
}
