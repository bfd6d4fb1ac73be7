// Clerk's webhooks: who may send them, and that any order of them ends in the same state.
import assert from 'node:assert/strict';
import { randomBytes, randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { Webhook } from 'svix';
import { runProgram } from './support/cli.js';
import { expectStatus } from './support/http.js';
import { eventually, startStack } from './support/index.js';
import {
  AdminCaller,
  ADVANCED,
  assertRefused,
  numbered,
  picker,
  ReportCaller,
} from './support/reports.js';

const VARIABLE = 'REPORT_API_CLERK_WEBHOOK_SECRET';
const [SECRET, OLD_SECRET, OTHER_SECRET] = numbered(
  3,
  () => `whsec_${randomBytes(24).toString('base64')}`,
);

const stack = await startStack({ env: { [VARIABLE]: `${SECRET}, ${OLD_SECRET}` } });
const clerk = new ReportCaller(stack.env.STACK_REPORT_API_URL);
const admin = AdminCaller.of(stack);
await admin.set('/plans/plus', { report_types: ['basic', 'advanced'] });

/** Times are in seconds since this moment, which is in the past. */
const ms = (seconds) => Date.UTC(2026, 0, 1) + seconds * 1000;
const FAR = Date.UTC(2090, 0, 1);

function sign(body, { secret = SECRET, age = 0 } = {}) {
  const [id, at] = [`msg_${randomUUID()}`, new Date(Date.now() - age * 1000)];
  return {
    'content-type': 'application/json',
    'svix-id': id,
    'svix-timestamp': Math.floor(at / 1000),
    'svix-signature': new Webhook(secret).sign(id, at, body),
  };
}

const post = (body, headers = sign(body)) =>
  clerk.send('POST', '/api/webhooks/clerk', { body, headers });

async function deliver(...events) {
  for (const event of events) expectStatus(await post(JSON.stringify(event)), 200);
}

let organizations = 0;

/** Makes the events of one organization, whose users' ids are its own too. */
class Organization {
  id = `org_2Xy${++organizations}`;
  workspace = this.id.toLowerCase();
  userId = (name) => `user_${name}_${this.id}`;

  #event = (type, at, data) => ({
    object: 'event',
    type,
    timestamp: ms(at),
    instance_id: 'ins_1',
    data,
  });
  #self = (name, at) => ({
    object: 'organization',
    id: this.id,
    name,
    slug: 'team-red',
    updated_at: ms(at),
  });
  #payer = () => ({ id: 'cpayer_1', user_id: '', organization_id: this.id });

  created = (at, name) => this.#event('organization.created', at, this.#self(name, at));
  renamed = (at, name) => this.#event('organization.updated', at, this.#self(name, at));
  deleted = (at) => this.#event('organization.deleted', at, { id: this.id, deleted: true });
  userDeleted = (at, name) =>
    this.#event('user.deleted', at, { id: this.userId(name), deleted: true });

  /** It holds a copy of the organization as it was created. A deletion keeps its `updated_at`. */
  membership = (verb, at, name, role, updatedAt = at) =>
    this.#event(`organizationMembership.${verb}`, at, {
      object: 'organization_membership',
      id: `orgmem_${name}`,
      role,
      organization: this.#self('First', 0),
      public_user_data: { user_id: this.userId(name) },
      updated_at: ms(updatedAt),
    });

  item = (at, plan, status, periodEnd = FAR) =>
    this.#event(`subscriptionItem.${status.replace('past_due', 'pastDue')}`, at, {
      id: `csub_item_${plan}`,
      status,
      plan: { id: `cplan_${plan}`, slug: plan },
      period_end: periodEnd,
      payer: this.#payer(),
      updated_at: ms(at),
    });

  subscription = (at, ...items) =>
    this.#event('subscription.updated', at, {
      id: 'csub_1',
      status: 'active',
      payer: this.#payer(),
      items: items.map(({ data: { payer, ...item } }) => item),
      updated_at: ms(at),
    });

  /** Its workspace, with users by their short names. */
  async state(workspace = this.workspace) {
    const { name, plan, plan_ends_at: ends } = await admin.read(`/workspaces/${workspace}`);
    const { members } = await admin.read(`/workspaces/${workspace}/members`);
    const short = (id) => id.split('_')[1] ?? id;
    const roles = Object.fromEntries(members.map(({ user_id: id, role }) => [short(id), role]));
    return { name: name.replace(this.id, 'its id'), plan, ends, roles };
  }
}

const USUAL = { name: 'First', plan: 'basic', ends: null, roles: {} };

test('only an event that was signed in the last five minutes is applied', async () => {
  const org = new Organization();
  let at = 0;
  const next = () => JSON.stringify(org.renamed(++at, `Näme ${at}`), null, 1);
  function amongOthers(body) {
    const headers = sign(body);
    return { ...headers, 'svix-signature': `v1,AAAA v2,x ${headers['svix-signature']} v1,` };
  }
  for (const headersFor of [
    sign,
    amongOthers,
    (body) => sign(body, { secret: OLD_SECRET }),
    (body) => sign(body, { age: 240 }),
    (body) => sign(body, { age: -240 }),
  ]) {
    const body = next();
    assert.deepEqual((await post(body, headersFor(body))).json, { received: true });
    assert.equal((await org.state()).name, `Näme ${at}`);
  }

  const before = await org.state();
  const body = next();
  const good = sign(body);
  const signature = good['svix-signature'];
  for (const [headers, why] of [
    [sign(body, { secret: OTHER_SECRET }), /does not match/],
    [sign(`${body} `), /does not match/],
    [{ ...good, 'svix-id': 'msg_other' }, /does not match/],
    [{ ...good, 'svix-timestamp': good['svix-timestamp'] - 1 }, /does not match/],
    [{ ...good, 'svix-signature': signature.replace('v1,', 'v2,') }, /does not match/],
    [{ ...good, 'svix-signature': signature.slice(0, -2) }, /does not match/],
    [{ ...good, 'svix-signature': 'v1,' }, /does not match/],
    [sign(body, { age: 360 }), /five minutes/],
    [sign(body, { age: -360 }), /five minutes/],
    ...['id', 'timestamp', 'signature'].map((name) => [
      { ...good, [`svix-${name}`]: undefined },
      /it needs/,
    ]),
  ]) {
    assertRefused(await post(body, headers), 401, 'UNAUTHENTICATED', why);
  }
  assertRefused(await post(body.padEnd(256 * 1024 + 1)), 413, 'PAYLOAD_TOO_LARGE');
  assert.deepEqual(await org.state(), before);
  assert.ok(!stack.logText('report-api').includes(SECRET.slice(6)));
});

test('a secret that cannot be one stops the start, and is not quoted', async () => {
  for (const secret of [
    SECRET.slice(6),
    'whsec_c2hvcnQ=',
    `${SECRET}!`,
    Array(5).fill(SECRET).join(),
  ]) {
    const env = {
      LISTEN_OPS: '127.0.0.1:0',
      LISTEN_PUBLIC: '127.0.0.1:0',
      REPORT_API_DATABASE_URL: stack.env.REPORT_API_DATABASE_URL,
      REPORT_API_ISSUER: stack.env.STACK_ISSUER,
      REPORT_API_CLIENT_ID: 'report-api',
      [VARIABLE]: secret,
    };
    const { status, stdout, stderr } = await runProgram('report-api', [], { env });
    assert.equal(status, 1);
    assert.match(stdout + stderr, /REPORT_API_CLERK_WEBHOOK_SECRET must be/);
    assert.ok(!(stdout + stderr).includes(SECRET.slice(6)));
  }
});

test('an event of no concern is accepted, and a broken one is refused whole', async () => {
  const org = new Organization();
  const before = await admin.read('/workspaces');
  const personal = org.item(1, 'pro', 'active');
  personal.data.payer = { user_id: 'user_1', organization_id: '' };
  await deliver(
    { type: 'session.created', data: {} },
    { type: 'organizationDomain.created' },
    personal,
  );

  const changed = (event, change) =>
    JSON.stringify({ ...event, data: { ...event.data, ...change } });
  for (const body of [
    '[]',
    '{"data":{}}',
    changed(org.created(0, 'First'), { id: '../team-red' }),
    changed(org.membership('created', 1, 'ann', 'org:admin'), { public_user_data: {} }),
    changed(org.subscription(1), { items: [org.item(1, 'pro', 'active').data, {}] }),
    changed(org.subscription(1), { items: null }),
  ]) {
    assertRefused(await post(body), 400, 'INVALID_INPUT');
  }
  assert.deepEqual(await admin.read('/workspaces'), before);
});

test("an organization's member gets access, a plan and less again, as events come", async () => {
  const org = new Organization();
  const ann = await ReportCaller.signedIn(stack, org.userId('ann'));
  await deliver(org.created(0, 'First'));
  assertRefused(await ann.me(), 403, 'USER_NOT_ENROLLED');
  await deliver(org.membership('created', 1, 'ann', 'org:admin'));
  const own = { workspace_id: org.workspace, name: 'First', tier: 'basic', role: 'admin' };
  assert.deepEqual((await ann.me()).json.workspaces, [own]);
  await ann.load(org.workspace, { brands: [{ name: 'Acme', is_own: true }] });
  assertRefused(await ann.order(org.workspace, ADVANCED), 403, 'TIER_DENIED');

  await deliver(org.item(2, 'pro', 'active'));
  const { report_id: id } = await ann.report(org.workspace, ADVANCED);
  await deliver(org.item(3, 'pro', 'canceled'), org.membership('updated', 4, 'ann', 'org:auditor'));
  assert.equal((await ann.result(id)).status, 200);
  assertRefused(await ann.order(org.workspace), 403, 'ROLE_DENIED');

  // The period ends, and no event says so.
  await deliver(org.item(5, 'pro', 'canceled', Date.now() + 1500));
  await eventually(async () => (await ann.result(id)).json.error?.code === 'TIER_DENIED');
  assert.deepEqual(await org.state(), { ...USUAL, roles: { ann: 'viewer' } });

  await deliver(org.deleted(6));
  assertRefused(await ann.result(id), 404, 'REPORT_NOT_FOUND');
  assert.equal((await admin.read(`/workspaces/${org.workspace}/brands`)).brands.length, 1);
  await deliver(org.userDeleted(7, 'ann'));
  assertRefused(await ann.me(), 403, 'USER_NOT_ENROLLED');
});

/** Each is what happened in Clerk, in order, and what must follow: a state, and who is enrolled. */
const HISTORIES = {
  'members come, change and go': [
    (org) => [
      org.created(0, 'First'),
      org.membership('created', 1, 'ann', 'org:admin'),
      org.membership('created', 2, 'bea', 'org:member'),
      org.membership('created', 3, 'cy', 'org:member'),
      org.renamed(4, 'Second'),
      org.membership('updated', 5, 'ann', 'org:billing'),
      org.membership('deleted', 6, 'bea', 'org:member', 2),
      org.membership('deleted', 7, 'cy', 'org:member', 3),
      org.membership('created', 8, 'cy', 'org:admin'),
      org.membership('created', 9, 'di', 'org:member'),
      org.userDeleted(10, 'di'),
    ],
    { name: 'Second', roles: { ann: 'viewer', cy: 'admin' } },
    ['ann', 'bea', 'cy'],
  ],
  'two changes have the same time': [
    (org) => ['org:admin', 'org:member'].map((role) => org.membership('updated', 1, 'ann', role)),
    { roles: { ann: 'member' } },
    ['ann'],
  ],
  'the organization is deleted': [
    (org) => [
      org.created(0, 'First'),
      org.membership('created', 1, 'ann', 'org:admin'),
      org.item(2, 'pro', 'active'),
      org.renamed(3, 'Second'),
      org.deleted(4),
      org.item(5, 'pro', 'ended'),
    ],
    { name: 'Second' },
    ['ann'],
  ],
  'an upgrade is paid late': [
    (org) => [
      org.subscription(1, org.item(1, 'basic', 'active', null)),
      org.item(2, 'pro', 'incomplete'),
      org.item(3, 'pro', 'active'),
      org.item(3, 'basic', 'ended'),
      org.subscription(3, org.item(3, 'pro', 'active'), org.item(3, 'basic', 'ended')),
      org.item(4, 'pro', 'past_due'),
      org.item(5, 'plus', 'abandoned'),
    ],
    { name: 'its id', plan: 'pro' },
  ],
  'a cancellation runs until the period ends': [
    (org) => [
      org.item(1, 'pro', 'active'),
      org.item(2, 'pro', 'canceled'),
      org.item(2, 'plus', 'upcoming'),
      org.item(3, 'basic', 'active', null),
    ],
    { name: 'its id', plan: 'pro', ends: '2090-01-01T00:00:00Z' },
  ],
  'a cancellation is taken back': [
    (org) => ['active', 'canceled', 'active'].map((status, at) => org.item(at, 'pro', status)),
    { name: 'its id', plan: 'pro' },
  ],
  'a cancelled period is over': [
    (org) => [org.item(1, 'pro', 'active'), org.item(2, 'pro', 'canceled', ms(3))],
    { name: 'its id' },
  ],
  'the subscription no longer lists an item': [
    (org) => [
      org.item(1, 'plus', 'active'),
      org.item(2, 'pro', 'active'),
      org.subscription(3, org.item(1, 'plus', 'active'), org.item(2, 'pro', 'active')),
      org.subscription(4, org.item(1, 'plus', 'active'), org.item(4, 'add-on', 'active')),
    ],
    { name: 'its id', plan: 'plus' },
  ],
};

function shuffledWithRepeats(events, seed) {
  const pick = picker(seed * 7919);
  const rest = [...events, ...numbered(3, () => pick(events))];
  return numbered(rest.length, () => rest.splice(pick([...rest.keys()]), 1)[0]);
}

const DELIVERIES = [
  ['in order', (events) => deliver(...events, ...events)],
  ['backwards', (events) => deliver(...events.toReversed())],
  ['at once', (events) => Promise.all([...events, ...events].map((event) => deliver(event)))],
  ...numbered(6, (i) => [
    `seed ${i + 1}`,
    (events) => deliver(...shuffledWithRepeats(events, i + 1)),
  ]),
];

for (const [name, [history, state, enrolled = []]] of Object.entries(HISTORIES)) {
  test(`in any order and with repeats: ${name}`, async () => {
    for (const [how, send] of DELIVERIES) {
      const org = new Organization();
      await send(history(org));
      const users = await stack.sql('SELECT id FROM reports.users WHERE id LIKE $1 ORDER BY id', [
        org.userId('%'),
      ]);
      const found = { how, ...(await org.state()), users: users.map(({ id }) => id) };
      assert.deepEqual(found, { how, ...USUAL, ...state, users: enrolled.map(org.userId) });
    }
  });
}

test("a repeat does not undo an administrator's change, but news does", async () => {
  const org = new Organization();
  const events = [org.membership('created', 1, 'ann', 'org:admin'), org.item(2, 'pro', 'canceled')];
  await deliver(...events);
  await admin.set(`/workspaces/${org.workspace}`, { name: 'By hand' });
  assert.equal((await org.state()).ends, '2090-01-01T00:00:00Z');
  await admin.set(`/workspaces/${org.workspace}`, { plan: 'plus' });
  await admin.remove(`/users/${org.userId('ann')}`);
  await deliver(...events);
  assert.deepEqual(await org.state(), { ...USUAL, name: 'By hand', plan: 'plus' });

  await deliver(org.membership('updated', 3, 'ann', 'org:member'), org.item(4, 'pro', 'active'));
  assert.deepEqual(await org.state(), {
    ...USUAL,
    name: 'By hand',
    plan: 'pro',
    roles: { ann: 'member' },
  });
});

test('a workspace that is detached or deleted stays so', async () => {
  const org = new Organization();
  const path = `/workspaces/${org.workspace}`;
  await deliver(org.created(0, 'First'));
  await admin.set(path, { clerk_organization_id: null });
  await deliver(org.renamed(1, 'Second'), org.membership('created', 2, 'ann', 'org:admin'));
  assert.deepEqual(await org.state(), USUAL);
  await admin.remove(path);
  await deliver(org.created(0, 'First'), org.item(3, 'pro', 'active'), org.deleted(4));
  assertRefused(await admin.get(path), 404, 'NOT_FOUND');
});

test("a workspace that moves to another organization loses the first one's members", async () => {
  const org = new Organization();
  await deliver(org.created(0, 'First'), org.membership('created', 1, 'ann', 'org:admin'));
  await admin.set(`/workspaces/${org.workspace}/members/by-hand`, {});
  assert.deepEqual((await org.state()).roles, { ann: 'admin', 'by-hand': 'member' });
  await admin.set(`/workspaces/${org.workspace}`, { clerk_organization_id: 'org_corrected' });
  assert.deepEqual((await org.state()).roles, { 'by-hand': 'member' });
});

test('a workspace that begins to follow an organization gets what came before', async () => {
  const org = new Organization();
  await deliver(...HISTORIES['members come, change and go'][0](org), org.item(1, 'pro', 'active'));
  await admin.set('/workspaces/older', {});
  for (const user of ['by-hand', org.userId('ann'), org.userId('bea')]) {
    await admin.set(`/workspaces/older/members/${user}`, {});
  }
  const follow = { clerk_organization_id: org.id };
  assertRefused(await admin.put('/workspaces/older', follow), 409, 'CONFLICT');
  await admin.remove(`/workspaces/${org.workspace}`);

  await admin.set('/workspaces/older', follow);
  const roles = { 'by-hand': 'member', ann: 'viewer', cy: 'admin' };
  assert.deepEqual(await org.state('older'), { ...USUAL, name: 'Second', plan: 'pro', roles });
  await deliver(org.renamed(20, 'Third'), org.deleted(21));
  assert.deepEqual(await org.state('older'), { ...USUAL, name: 'Third', plan: 'pro' });

  await admin.remove('/workspaces/older');
  await admin.set('/workspaces/newer', { ...follow, name: 'Given', plan: 'plus' });
  assert.deepEqual(await org.state('newer'), { ...USUAL, name: 'Given', plan: 'plus' });
});

test("the workspace with an organization's id is adopted, unless it follows another", async () => {
  const [free, taken] = [new Organization(), new Organization()];
  await admin.set(`/workspaces/${free.workspace}`, { plan: 'plus' });
  await deliver(free.created(0, 'First'));
  assert.deepEqual(await free.state(), { ...USUAL, plan: 'plus' });

  await admin.set(`/workspaces/${taken.workspace}`, { clerk_organization_id: 'org_other' });
  const joining = JSON.stringify(taken.membership('created', 1, 'ann', 'org:admin'));
  assertRefused(await post(joining), 409, 'CONFLICT');
  assert.deepEqual((await taken.state()).roles, {});
});
