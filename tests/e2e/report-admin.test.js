// The admin API and its commands, and who may call each of report-api's routes.
import assert from 'node:assert/strict';
import { randomBytes, randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Webhook } from 'svix';
import { ROOT } from './support/folders.js';
import { request, startStack } from './support/index.js';
import { ADMIN_API, operationsOf, PUBLIC_API } from './support/report-openapi.js';
import {
  addAnswers,
  addWorkspace,
  AdminCaller,
  anAnswer,
  assertRefused,
  numbered,
  ReportCaller,
  runReportApi,
  times,
} from './support/reports.js';

const WEBHOOK = '/api/webhooks/clerk';
const WEBHOOK_SECRET = `whsec_${randomBytes(24).toString('base64')}`;

const stack = await startStack({ env: { REPORT_API_CLERK_WEBHOOK_SECRET: WEBHOOK_SECRET } });
const [alice, dave, staff] = await Promise.all(
  ['alice', 'dave', 'staff'].map((login) => ReportCaller.signedIn(stack, login)),
);
const admin = AdminCaller.of(stack);

/** A command that must succeed. Returns what it printed. */
async function tenantgate(...args) {
  const { status, stdout, stderr } = await stack.cli(args);
  assert.equal(status, 0, stderr);
  return stdout;
}

const records = async (...args) =>
  (await tenantgate(...args, '--json'))
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

async function assertFails(args, why, env, exitCode = 1) {
  const { status, stdout, stderr } = await stack.cli(args, env);
  assert.deepEqual([status, stdout], [exitCode, ''], stderr);
  assert.match(stderr, why);
}

/** The rows of a table in routes.c, as "METHOD path". */
function routesIn(table) {
  const source = readFileSync(join(ROOT, 'services/report-api/routes.c'), 'utf8');
  const macros = Object.fromEntries(
    [...source.matchAll(/^#define (\w+) (".*")$/gm)].map((m) => m.slice(1)),
  );
  const [rows] = new RegExp(`${table}\\[\\] = \\{[^]*?^\\};`, 'm').exec(source);
  return [...rows.matchAll(/^ {4}\{"(\w+)", ([^,]+),/gm)].map(([, method, path]) => {
    const literals = path.replace(/\b[A-Z]+\b/g, (name) => macros[name]);
    return `${method} ${literals.replace(/[" ]/g, '')}`;
  });
}

/** Each operation, with a path that names nothing that a success could harm. */
function callsIn(file) {
  const values = { workspace_id: 'team-red', report_id: randomUUID(), load_id: randomUUID() };
  return operationsOf(file).map(({ method, route }) => {
    const deletesWorkspace = method === 'DELETE' && route.endsWith('{workspace_id}');
    const valueOf = (_, name) => (!deletesWorkspace && values[name]) || 'nobody';
    return [method, route.replace(/\{(\w+)\}/g, valueOf)];
  });
}

function signedHeaders(body) {
  const now = new Date();
  return {
    'svix-id': 'msg_1',
    'svix-timestamp': Math.floor(now / 1000),
    'svix-signature': new Webhook(WEBHOOK_SECRET).sign('msg_1', now, body),
  };
}

test('the route tables and the OpenAPI files list the same operations', () => {
  for (const [table, file] of [
    ['report_public_routes', PUBLIC_API],
    ['report_admin_routes', ADMIN_API],
  ]) {
    const described = operationsOf(file).map(({ method, route }) => `${method} ${route}`);
    assert.deepEqual(routesIn(table).sort(), described.sort());
  }
});

test('each route takes its own credential, and no other', async () => {
  const body = '{"type":"email.created"}';
  const credentials = {
    none: {},
    user: { bearer: alice.token },
    admin: { bearer: admin.token },
    signature: { headers: signedHeaders(body) },
    'webhook secret': { bearer: WEBHOOK_SECRET },
    "another service's key": { bearer: stack.env.TENANTGATE_GATEWAY_TO_BROKER_KEY },
    'nearly the key': { bearer: admin.token.slice(0, -1) },
  };
  for (const [caller, file, usual] of [
    [new ReportCaller(alice.url), PUBLIC_API, 'user'],
    [new AdminCaller(admin.url), ADMIN_API, 'admin'],
  ]) {
    for (const [method, path] of callsIn(file)) {
      const own = path === WEBHOOK ? 'signature' : usual;
      for (const [name, credential] of Object.entries(credentials)) {
        const reply = await caller.send(method, path, {
          ...credential,
          ...(method === 'POST' && { body }),
        });
        const about = `${method} ${path} with ${name}: ${reply.text}`;
        if (name === own) assert.ok(![401, 403, 503].includes(reply.status), about);
        else assert.equal(reply.json?.error?.code, 'UNAUTHENTICATED', about);
      }
      if (own === 'user') assertRefused(await dave.send(method, path), 403, 'USER_NOT_ENROLLED');
    }
  }
});

test('neither listener serves the other’s routes, nor the front door the admin’s', async () => {
  for (const [file, url, bearer] of [
    [ADMIN_API, alice.url, admin.token],
    [ADMIN_API, stack.url, admin.token],
    [PUBLIC_API, admin.url, alice.token],
  ]) {
    for (const [method, path] of callsIn(file)) {
      assert.equal((await request(url, { method, path, bearer })).status, 404, `${url}${path}`);
    }
  }
});

test('without its secret, there is no admin listener and no webhook', async (t) => {
  const internal = `127.0.0.1:${stack.sparePort()}`;
  const api = await runReportApi(stack, t, { LISTEN_INTERNAL: internal });
  assert.equal((await alice.at(api.url).me()).status, 200);
  await assert.rejects(request(`http://${internal}/admin/plans`), { code: 'ECONNREFUSED' });
  const signed = { body: '{}', headers: signedHeaders('{}') };
  const reply = await new ReportCaller(api.url).send('POST', WEBHOOK, signed);
  assertRefused(reply, 404, 'NOT_FOUND', /REPORT_API_CLERK_WEBHOOK_SECRET/);
});

test('a PUT creates with defaults, and later changes only what it gives', async () => {
  const plan = { plan_id: 'team', report_types: ['basic'], max_active_jobs: 10 };
  Object.assign(plan, { monthly_quota: null, retention_days: 7, is_default: false });
  const workspace = { workspace_id: 'green', name: 'green', plan: 'basic', plan_ends_at: null };
  Object.assign(workspace, { clerk_organization_id: null, reports_this_month: 0 });
  for (const [path, record, ...changes] of [
    [
      '/plans/team',
      plan,
      { monthly_quota: 5 },
      { report_types: [] },
      { retention_days: 3650 },
      { monthly_quota: null },
    ],
    [
      '/workspaces/green',
      workspace,
      { plan: 'team' },
      { clerk_organization_id: 'org_G' },
      { name: 'Grün' },
      { clerk_organization_id: null },
    ],
    [
      '/workspaces/green/members/auth0%7Ca%2Fb',
      { user_id: 'auth0|a/b', role: 'member' },
      { role: 'viewer' },
    ],
  ]) {
    for (const change of [{}, ...changes, {}]) {
      assert.deepEqual(await admin.set(path, change), Object.assign(record, change));
    }
  }
  const asFloat = {
    body: '{"max_active_jobs":2.0e1}',
    headers: { 'content-type': 'application/json' },
  };
  assert.equal((await admin.send('PUT', '/admin/plans/team', asFloat)).json.max_active_jobs, 20);
});

test('a bad change is refused by name, and changes nothing', async () => {
  await admin.set('/workspaces/team-blue', { clerk_organization_id: 'org_Blue' });
  const directory = () =>
    Promise.all(
      ['/plans', '/workspaces', '/workspaces/team-red/members'].map((path) => admin.read(path)),
    );
  const before = await directory();
  for (const [path, json, why, status = 400] of [
    ['/plans/New', {}, /plan_id must be/],
    ['/plans/new', { report_types: ['deluxe'] }, /report_types/],
    ['/plans/new', { retention_days: 0, is_default: true }, /retention_days/],
    ['/plans/new', { max_active_jobs: 1.5 }, /max_active_jobs/],
    ['/plans/new', { quota: 1 }, /quota is not known/],
    ['/plans/basic', { is_default: false, monthly_quota: 1 }, /default plan/, 409],
    ['/workspaces/-new', {}, /workspace_id must be/],
    [`/workspaces/${'a'.repeat(65)}`, {}, /workspace_id must be/],
    ['/workspaces/new', { name: '' }, /name/],
    ['/workspaces/new', { name: 'a\0' }, /name must not contain U\+0000/],
    ['/workspaces/new', { plan: 'gold' }, /no plan gold/],
    ['/workspaces/new', { clerk_organization_id: 'org_Blue' }, /team-blue follows/, 409],
    ['/workspaces/new', { name: ' '.repeat(16_384) }, /16384/, 413],
    ['/workspaces/team-red/members/dave', { role: 'owner' }, /role/],
    ['/workspaces/team-red/members/a%0Ab', {}, /user_id must be/],
    [`/workspaces/team-red/members/${'a'.repeat(256)}`, {}, /user_id must be/],
    ['/workspaces/nowhere/members/dave', {}, /no such workspace/, 404],
  ]) {
    const reply = await admin.put(path, json);
    assert.equal(reply.status, status, reply.text);
    assert.match(reply.json.error.message, why);
  }
  assert.deepEqual(await directory(), before);
  assertRefused(await dave.me(), 403, 'USER_NOT_ENROLLED');
});

test('there is always one default plan, and a plan in use stays', async () => {
  const defaults = async () => (await admin.read('/plans')).plans.filter((plan) => plan.is_default);
  await times(8, (i) => admin.set(`/plans/free-${i}`, { is_default: true }));
  const [{ plan_id: id }, ...others] = await defaults();
  assert.deepEqual(others, []);
  assert.equal((await admin.set('/workspaces/newcomer', {})).plan, id);
  assertRefused(await admin.delete(`/plans/${id}`), 409, 'CONFLICT', /default plan/);

  await admin.set('/plans/basic', { is_default: true });
  assertRefused(await admin.delete(`/plans/${id}`), 409, 'CONFLICT', /Workspaces are on/);
  await admin.remove('/workspaces/newcomer');
  await times(8, (i) => admin.remove(`/plans/free-${i}`));
  assertRefused(await admin.delete(`/plans/${id}`), 404, 'NOT_FOUND');
});

test('a workspace with the id of a deleted one has nothing of it', async () => {
  const id = await addWorkspace(stack, { members: ['alice'] });
  await addAnswers(stack, id, [{}]);
  const { report_id: report } = await alice.report(id);
  const load = randomUUID();
  await admin.stage(id, load, { brands: [{ name: 'Staged' }], answers: [anAnswer()] });
  await admin.remove(`/workspaces/${id}`);
  for (const path of ['', '/members', '/brands', '/engines']) {
    assertRefused(await admin.get(`/workspaces/${id}${path}`), 404, 'NOT_FOUND');
  }

  assert.equal((await admin.set(`/workspaces/${id}`, {})).reports_this_month, 0);
  for (const list of ['members', 'brands', 'engines']) {
    assert.deepEqual(await admin.read(`/workspaces/${id}/${list}`), { [list]: [] });
  }
  assertRefused(await staff.result(report), 404, 'REPORT_NOT_FOUND');
  assertRefused(await admin.commit(id, load, 2), 409, 'CONFLICT', /has 0 rows/);
  await admin.load(id, { brands: [{ name: 'Acme', is_own: true }] });
  assert.deepEqual((await staff.report(id)).observations, []);
});

test('each list comes in pages, and the CLI fetches them all', async () => {
  const id = await addWorkspace(stack);
  const users = numbered(101, (i) => `é +&/${1000 + i}`);
  for (const user of users)
    await admin.set(`/workspaces/${id}/members/${encodeURIComponent(user)}`, {});
  const first = await admin.read(`/workspaces/${id}/members`);
  assert.deepEqual([first.members.length, first.next_cursor], [100, users[99]]);
  assert.deepEqual(
    (await records('members', 'list', id)).map((one) => one.user_id),
    users,
  );

  for (const user of users.slice(0, 3)) await admin.set(`/staff/${encodeURIComponent(user)}`);
  for (const list of ['plans', 'workspaces', 'staff']) {
    const { [list]: all, next_cursor: none } = await admin.read(`/${list}`, { limit: 1000 });
    assert.ok(all.length > 2 && !none);
    const pages = [await admin.read(`/${list}`, { limit: 2 })];
    while (pages.at(-1).next_cursor) {
      pages.push(await admin.read(`/${list}`, { limit: 2, cursor: pages.at(-1).next_cursor }));
    }
    assert.deepEqual(
      [pages.flatMap((page) => page[list]), pages.length],
      [all, Math.ceil(all.length / 2)],
    );
    assert.deepEqual(await records(list, 'list'), all);
    assertRefused(await admin.get(`/${list}`, { limit: 1001 }), 400, 'INVALID_INPUT', /limit/);
  }
});

test('the commands take a customer from nothing to a report, and away again', async () => {
  const limits = ['--max-active-jobs=3', '--monthly-quota', '50', '--retention-days', '90'];
  assert.equal(
    await tenantgate('plans', 'set', 'gold', '--report-types', 'basic, advanced', ...limits),
    'PLAN_ID  REPORT_TYPES     MAX_ACTIVE_JOBS  MONTHLY_QUOTA  RETENTION_DAYS  IS_DEFAULT\n' +
      'gold     basic, advanced  3                50             90              no\n',
  );
  const [plan] = await records('plans', 'set', 'gold', '--monthly-quota', 'none', '--default');
  assert.deepEqual([plan.monthly_quota, plan.is_default, plan.max_active_jobs], [null, true, 3]);
  await tenantgate('plans', 'set', 'basic', '--default');

  const clerk = '--clerk-organization';
  const [made] = await records(
    'workspaces',
    'set',
    'shop',
    '--name',
    'none',
    '--plan',
    'gold',
    clerk,
    'org_S',
  );
  assert.deepEqual([made.name, made.clerk_organization_id], ['none', 'org_S']);
  const changed = await records('workspaces', 'set', 'shop', clerk, 'none');
  assert.deepEqual(changed, [{ ...made, clerk_organization_id: null }]);
  await tenantgate('members', 'set', 'shop', 'dave', '--role', 'admin');
  const shop = { workspace_id: 'shop', name: 'none', tier: 'gold', role: 'admin' };
  assert.deepEqual((await dave.me()).json.workspaces, [shop]);

  // The brands of one workspace load into another.
  const file = join(stack.dir, 'brands.jsonl');
  writeFileSync(file, await tenantgate('brands', 'list', 'team-red', '--json'));
  await tenantgate('load', 'shop', file);
  assert.deepEqual(
    await records('brands', 'list', 'shop'),
    await records('brands', 'list', 'team-red'),
  );
  await addAnswers(stack, 'shop', [{ engine: '-a/..' }, { engine: 'b', text: 'RedKite' }]);
  assert.equal(await tenantgate('engines', 'list', 'shop'), 'NAME\n-a/..\nb\n');
  await assertFails(['engines', 'delete', 'shop', 'b'], /add --yes/, {}, 2);
  assert.equal(
    await tenantgate('engines', 'delete', '--yes', 'shop', '--', '-a/..'),
    'DELETED\n1\n',
  );
  assert.equal(await tenantgate('brands', 'delete', 'shop', 'Desk++'), '');
  await assertFails(['brands', 'delete', 'shop', '..'], /no such brand/);
  const report = await dave.report('shop', { report_type: 'advanced' });
  assert.deepEqual(report.observations, [{ engine: 'b', mentions: 1, samples: 1 }]);
  assert.equal(report.competitors.length, 2);

  const reaches = async (workspace) => (await dave.brands(workspace)).status === 200;
  await tenantgate('staff', 'add', 'dave');
  assert.ok(await reaches('team-red'));
  await tenantgate('staff', 'remove', 'dave');
  assert.deepEqual([await reaches('team-red'), await reaches('shop')], [false, true]);
  await tenantgate('members', 'remove', 'shop', 'dave');
  assert.deepEqual((await dave.me()).json.workspaces, []);
  assert.deepEqual(await stack.cli(['members', 'list', 'shop']), {
    status: 0,
    stdout: '',
    stderr: 'no members\n',
  });
  await tenantgate('members', 'remove-all', 'dave');
  assertRefused(await dave.me(), 403, 'USER_NOT_ENROLLED');

  await assertFails(['workspaces', 'delete', 'shop'], /add --yes/, {}, 2);
  await assertFails(['plans', 'delete', 'gold'], /Workspaces are on this plan/);
  await tenantgate('workspaces', 'delete', 'shop', '--yes');
  await tenantgate('plans', 'delete', 'gold');
});

test("a table shows a customer's words, but not their escape codes", async () => {
  const table = await tenantgate('workspaces', 'set', 'odd', '--name', 'Café\x1b[2J\n\u202Ex');
  assert.match(table, /^WORKSPACE_ID {2}NAME {6}PLAN .*\nodd {11}Café\[2Jx {2}basic {2}- /);
});

test('a command that fails says why', async () => {
  await tenantgate('plans', 'list');
  const list = ['plans', 'list'];
  const closed = `http://127.0.0.1:${stack.sparePort()}`;
  for (const [args, why, env, exitCode] of [
    [list, /REPORT_API_ADMIN_URL/, { REPORT_API_ADMIN_URL: '' }],
    [list, /write REPORT_API_ADMIN_URL like/, { REPORT_API_ADMIN_URL: '127.0.0.1' }],
    [list, /must be the service's internal listener/, { REPORT_API_ADMIN_URL: alice.url }],
    [list, /must be the service's internal listener/, { REPORT_API_ADMIN_URL: stack.url }],
    [list, /no answer from .*127\.0\.0\.1/, { REPORT_API_ADMIN_URL: closed }, 3],
    [
      list,
      /REPORT_API_ADMIN_KEY is not the key/,
      { REPORT_API_ADMIN_KEY: stack.env.TENANTGATE_VAULT_KEYS },
      4,
    ],
    [['plans', 'set', 'x', '--monthly-quota', '1,000'], /--monthly-quota needs a whole number/, {}, 2],
    [['plans', 'set', 'x', '--retention-days', 'none'], /retention_days/],
    [['workspaces', 'set', 'Team Red'], /workspace_id must be .* lower-case/],
    [['members', 'set', 'team-red', 'dave', '--role', 'owner'], /role .*viewer/],
    [['members', 'remove', 'team-red', 'carol'], /no such member/],
    [['members', 'remove-all', 'nobody-at-all'], /no such user/],
    [['staff', 'remove', 'alice'], /not staff/],
    [['engines', 'delete', 'team-red', 'x', '--yes'], /no answers from this engine/],
  ]) {
    await assertFails(args, why, env, exitCode);
  }
});
