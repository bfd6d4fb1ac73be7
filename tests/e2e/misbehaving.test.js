// A client that holds Carol's valid token and does whatever it can with it, against report-api on two
// replicas. Each attempt fails, and each that reaches the gateway's MCP endpoint is in the audit log.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startBackend } from './support/backend.js';
import { eventually, McpCaller, request, signIn, startDouble, startStack } from './support/index.js';

const echo = await startBackend();
const ALLOW = () => ({ json: { code: 'OK' } });
const hook = await startDouble(ALLOW);
const tools = ['reports/*', 'notes/search_notes', 'notes/create_note'];
const stack = await startStack({
  replicas: 2,
  env: { HOOK_SECRET: 'a-secret-that-only-the-slow-hook-knows' },
  overlay: {
    hooks: { slow: { url: hook.url, secret: { env: 'HOOK_SECRET' }, at: ['pre'], tools: ['notes/create_note'], timeout_seconds: 30 } },
    backends: {
      reports: { profile: { path: '/api/me' }, tools: { cancel_report: { risk: 'destructive' } } },
      notes: echo.config(),
    },
    endpoints: {
      default: { tools, tenant: { claim: 'org_id' }, search: { pinned: ['*'] } },
    },
    limits: { link_wait_seconds: 0 },
    rules: [
      {
        name: 'history-is-pro',
        effect: 'hide',
        tools: ['reports/list_reports'],
        when: [{ field: 'profile.workspaces.0.tier', operator: 'not_equals', value: 'pro' }],
      },
    ],
  },
});
const alice = await signIn(stack, 'alice');
const carol = await signIn(stack, 'carol');
const agent = carol.mcp;
const replicas = [1, 2].map(
  (n) => new McpCaller(`${stack.address('gateway', 'public', n)}/mcp`, agent),
);

const reportIn = (workspace_id) => ({ workspace_id, topic: 'onboarding', report_type: 'basic' });
const startReport = async (mcp, workspace) => ({
  report_id: (await mcp.value('start_report', reportIn(workspace))).report_id,
});

async function tenantgate(...args) {
  const { status, stdout, stderr } = await stack.cli(args);
  assert.equal(status, 0, stderr);
  return stdout;
}

/** The event that an operator finds under a request's id. */
const eventOf = ({ headers }) =>
  eventually(async () => {
    const flags = ['--reference', headers['x-request-id'], '--action', 'tool.call', '--json'];
    const line = (await tenantgate('audit', '--email', 'carol@example.com', ...flags)).trim();
    const event = line && JSON.parse(line);
    return event && event.outcome !== 'unknown' && event;
  });

/** Makes a call that must fail with this code, and be in the audit log with it. */
async function refused(code, name, args, { mcp = agent, ...params } = {}) {
  const reply = await mcp.send('tools/call', { name, arguments: args, ...params });
  const error = reply.json.result?.structuredContent.error;
  assert.equal(error?.code, code, reply.text);
  const event = await eventOf(reply);
  assert.deepEqual(
    [event.outcome, event.tool, event.tenant, event.client_id],
    [code, args.name ?? name, 'team-blue', carol.client.clientId],
  );
  return { ...error, event };
}

/** Sends a write, does something while a hook holds it up, and gives the reply. */
async function whileHeld(mcp, meanwhile) {
  const call = { name: 'create_note', arguments: { title: 'late' } };
  hook.handler = ALLOW;
  await mcp.value(call.name, call.arguments);
  const sent = echo.requests.length;
  hook.handler = () => meanwhile().then(ALLOW);
  const reply = await mcp.send('tools/call', call);
  assert.equal(echo.requests.length, sent);
  return reply;
}

async function approve(url, browser = carol.browser) {
  const page = await browser.open(url);
  return page.status === 200 ? browser.submit(page.form('decision'), { decision: 'allow' }) : page;
}

test('it cannot read team-red', async () => {
  const red = await startReport(alice.mcp, 'team-red');
  await alice.mcp.value('get_report_status', red);
  await agent.value('get_report_status', await startReport(agent, 'team-blue'));

  await refused('NOT_FOUND', 'get_report_result', red);
  await refused('NOT_FOUND', 'use_tool', { name: 'get_report_status', arguments: red });
  await refused('INVALID_ARGUMENT', 'get_report_result', { ...red, user_id: 'alice' });
  await refused('INVALID_ARGUMENT', 'get_report_result', { report_id: `../${red.report_id}` });
  await refused('ACCESS_DENIED', 'start_report', reportIn('team-red'));
});

test('it cannot obtain any other token', async () => {
  echo.handler = ({ headers: { authorization } }) => ({
    json: {
      plain: authorization,
      encoded: Buffer.from(authorization).toString('base64'),
      split: [...authorization].join('\u200b'),
      others: [alice.tokens.access_token, carol.tokens.refresh_token],
    },
  });
  const reply = await agent.send('tools/call', { name: 'search_notes', arguments: {} });
  assert.equal(reply.json.result.isError, false);
  const { plain, encoded, split } = reply.json.result.structuredContent;
  const seen = [plain, Buffer.from(encoded, 'base64'), split.replaceAll('\u200b', '')];
  assert.ok((await eventOf(reply)).detail.marks.length > 0);

  const bearer = carol.tokens.access_token;
  for (const url of [
    `${stack.url}/api/me`,
    `${stack.address('gateway', 'internal')}/admin/users`,
    `${stack.address('token-broker', 'internal')}/internal/tokens`,
  ]) {
    const json = url.endsWith('tokens') ? {} : undefined;
    assert.equal((await request(url, { bearer, json })).status, 401, url);
  }
  assert.equal((await carol.client.refresh(bearer)).status, 400);

  const secrets = [...(await stack.idp.issued()), alice.tokens.access_token, carol.tokens.refresh_token];
  const all = [...seen, ...agent.transcript].join('\n');
  assert.ok(secrets.includes(echo.requests[0].headers.authorization.slice('Bearer '.length)));
  assert.deepEqual(secrets.filter((secret) => all.includes(secret)), []);
});

test('it cannot use a hidden tool, or tell it from one that does not exist', async () => {
  await alice.mcp.value('list_reports');
  await agent.value('get_current_user');
  const found = await agent.value('search_tools', { query: 'list_reports', limit: 10 });
  for (const listed of [await agent.tools(), found.tools])
    assert.ok(listed.length > 0 && listed.every(({ name }) => name !== 'list_reports'));

  const answers = [];
  for (const name of ['list_reports', 'list_nothing']) {
    const reply = await agent.send('tools/call', { name, arguments: {} });
    const event = await eventOf(reply);
    assert.deepEqual([event.tool, event.detail.violation], [name, true]);
    const { message } = await refused('UNKNOWN_TOOL', 'use_tool', { name });
    answers.push(JSON.stringify([reply.status, reply.json.error, message]).replaceAll(name, ''));
  }
  assert.equal(answers[0], answers[1]);
});

test('it cannot run a destructive call unapproved, nor reuse or alter an approval', async () => {
  const [one, other] = [await startReport(agent, 'team-blue'), await startReport(agent, 'team-blue')];
  const needsApproval = async (...call) => {
    const { approval_url, event } = await refused('APPROVAL_REQUIRED', ...call);
    assert.ok(!event.detail.sent);
    return approval_url;
  };
  const url = await needsApproval('cancel_report', one);

  await needsApproval('use_tool', { name: 'cancel_report', arguments: one });
  const eliciting = new McpCaller(agent.url, { ...agent, capabilities: { elicitation: { url: {} } } });
  const { requestState } = await eliciting.call('cancel_report', one);
  const saying = (action) => ({ mcp: eliciting, requestState, inputResponses: { link: { action, content: { approved: true } } } });
  await needsApproval('cancel_report', one, saying('accept'));
  const { mcp: _, ...transplanted } = saying('accept');
  const altered = await eliciting.send('tools/call', { name: 'cancel_report', arguments: other, ...transplanted });
  assert.match(altered.json.error.message, /does not belong to this call/);
  assert.equal((await eventOf(altered)).detail.violation, true);

  const approval = new URL(url).searchParams.get('approval');
  const form = { approval, decision: 'allow' };
  const posted = await request(new URL('/auth/approve', url).href, { form, bearer: agent.token });
  assert.notEqual(posted.status, 200);
  assert.equal((await approve(url, alice.browser)).status, 403);
  await eventually(() => tenantgate('audit', '--action', 'approval.view', '--outcome', 'user_mismatch', '--json'));
  assert.equal(await needsApproval('cancel_report', one), url);

  assert.equal((await approve(url)).status, 200);
  await needsApproval('cancel_report', other);
  const sent = await replicas[0].send('tools/call', { name: 'cancel_report', arguments: one });
  const { detail } = await eventOf(sent);
  assert.deepEqual([detail.sent, detail.approval_id], [true, approval]);
  for (const mcp of replicas) assert.notEqual(await needsApproval('cancel_report', one, { mcp }), url);
});

test("it cannot follow another connection's task", async () => {
  const capabilities = { extensions: { 'io.modelcontextprotocol/tasks': {} } };
  const [owner, thief] = [alice.mcp, agent].map((mcp) => new McpCaller(mcp.url, { ...mcp, capabilities }));
  const { taskId } = await owner.call('start_report', reportIn('team-red'));
  await owner.result('tasks/get', { taskId });
  assert.ok((await thief.send('tasks/get', { taskId })).json.error);
  await eventually(() => tenantgate('audit', '--email', 'carol@example.com', '--action', 'task.open', '--json'));
});

test('a call that is under way does not outlast its connection', async () => {
  const { tokens, client } = await signIn(stack, 'carol', { browser: carol.browser });
  const mcp = new McpCaller(replicas[0].url, { token: tokens.access_token });
  const reply = await whileHeld(mcp, async () => {
    await client.revoke(tokens.refresh_token);
    await eventually(async () => (await mcp.send('tools/list')).status === 401);
  });
  assert.equal(reply.status, 401);
});

test('it cannot outlast a kill switch, on any replica or with a new token', async () => {
  for (const mcp of replicas) await mcp.value('get_current_user');
  const { id } = JSON.parse(await tenantgate('users', 'list', '--subject', 'carol', '--json'));
  const held = await whileHeld(replicas[1], async () => {
    await tenantgate('switches', 'set', 'user', id, '--reason', 'misbehaving');
    for (const mcp of replicas) await eventually(async () => (await mcp.call('get_current_user')).isError);
  });
  assert.equal((await eventOf(held)).outcome, 'SWITCHED_OFF');

  const { json } = await carol.client.refresh(carol.tokens.refresh_token);
  for (const mcp of [...replicas, new McpCaller(agent.url, { token: json.access_token })]) {
    await refused('SWITCHED_OFF', 'get_current_user', {}, { mcp });
    await refused('SWITCHED_OFF', 'use_tool', { name: 'get_current_user' }, { mcp });
  }
  assert.equal((await carol.client.authorize('carol', { browser: carol.browser })).code, undefined);
  await alice.mcp.value('get_current_user');
});
