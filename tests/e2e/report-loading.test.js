// Loading brands and answers: through both APIs, and with `tenantgate load`.
import assert from 'node:assert/strict';
import { createHash, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runProgram } from './support/cli.js';
import { run } from './support/deployed.js';
import { request } from './support/http.js';
import { eventually, startDouble, startStack } from './support/index.js';
import {
  addWorkspace,
  AdminCaller,
  anAnswer,
  assertRefused,
  holdAnswers,
  jsonLines,
  numbered,
  ReportCaller,
  runWorker,
  times,
} from './support/reports.js';

const stack = await startStack();
const alice = await ReportCaller.signedIn(stack, 'alice');
const admin = AdminCaller.of(stack);

const BRAND = { name: 'Café 😀', is_own: true, aliases: ['C++'] };
const ANSWER = {
  engine: 'Alpha',
  prompt: 'Où ?',
  text: 'One\r\n"two"\u2028😀',
  cited_urls: ['https://www.example.com/a', 'example.com', 'b.example'],
  time: '2026-03-05T15:30:00+01:00',
};
const SAMPLE = jsonLines([BRAND, ANSWER]);
const STORED = {
  brands: [BRAND],
  answers: [{ ...ANSWER, domains: 'example.com b.example', time: '2026-03-05T14:30:00' }],
};
const NOTHING = { brands: [], answers: [] };

const emptyWorkspace = () => addWorkspace(stack, { brands: [], members: { alice: 'admin' } });
const counts = (brands, answers) => ({
  brands: { added: brands[0], existing: brands[1] },
  answers: { added: answers[0], existing: answers[1] },
});

async function stored(workspace) {
  const answers = await stack.sql(
    `SELECT engine, prompt, body AS text, cited_urls, cited_domains AS domains,
       to_json(answered_at AT TIME ZONE 'UTC') AS time
     FROM reports.answers WHERE workspace_id = $1 ORDER BY position`,
    [workspace],
  );
  return { brands: (await admin.read(`/workspaces/${workspace}/brands`)).brands, answers };
}

async function stagedRows(workspace) {
  const of = (table) => `SELECT FROM reports.${table} WHERE workspace_id = $1`;
  const sql = `${of('staged_answers')} UNION ALL ${of('staged_brands')}`;
  return (await stack.sql(sql, [workspace])).length;
}

function fileOf(contents) {
  const file = join(stack.dir, `données ${randomUUID()}.jsonl`);
  writeFileSync(file, contents);
  return file;
}

const load = (workspace, contents, ...flags) =>
  stack.cli(['load', workspace, fileOf(contents), ...flags]);

function assertNotLoaded({ status, stdout, stderr }, why) {
  assert.deepEqual([status, stdout], [1, ''], stderr);
  assert.match(stderr, why);
  assert.match(stderr, /^tenantgate load: .*\nNothing was loaded\.\n$/);
}

/** A command line for sh, in which "$CLI" is the CLI. */
const shell = (line, variables) =>
  run('sh', ['-ec', line], {
    env: {
      ...stack.env,
      SHELL: '/bin/sh',
      CLI: join(stack.env.STACK_BIN, 'tenantgate'),
      ...variables,
    },
  });

const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');

test('both APIs load JSON and JSON Lines, and a second time adds nothing', async () => {
  for (const caller of [alice, admin]) {
    const workspace = await emptyWorkspace();
    const batch = { brands: [BRAND], answers: [ANSWER, ANSWER] };
    assert.deepEqual((await caller.load(workspace, batch)).json, counts([1, 0], [1, 1]));
    assert.deepEqual((await caller.load(workspace, SAMPLE)).json, counts([0, 1], [0, 1]));
    assert.deepEqual(await stored(workspace), STORED);
    assert.equal(await stagedRows(workspace), 0);
  }
});

test('a file loads however it was saved, and its lines keep their numbers', async () => {
  const endingIn = (end) => (text) => text.replaceAll('\n', end);
  const throughBoth = {
    plain: (text) => text,
    'BOM and CRLF': (text) => `\uFEFF${endingIn('\r\n')(text)}`,
    CR: endingIn('\r'),
    'joined files': (text) => text.replaceAll('{"', '\uFEFF{"'),
    'no last line end': (text) => text.trimEnd(),
  };
  const throughCli = {
    'UTF-16LE': (text) => utf16(endingIn('\r\n')(text)),
    'UTF-16BE': (text) => utf16(text).swap16(),
  };
  const good = `\n${SAMPLE.replace('\n', '\n \t\n\n')}`;
  const bad = `${good}\n{"name":""}\n`;
  for (const [name, save] of Object.entries({ ...throughBoth, ...throughCli })) {
    const workspace = await emptyWorkspace();
    assert.deepEqual(await load(workspace, save(good)), {
      status: 0,
      stdout: 'brands: 1 added, 0 there already\nanswers: 1 added, 0 there already\n',
      stderr: '',
    });
    assert.deepEqual(await stored(workspace), STORED, name);
    assertNotLoaded(await load(workspace, save(bad)), /\.jsonl: line 7: name must/);
    if (name in throughCli) continue;
    assert.deepEqual((await alice.load(workspace, save(good))).json, counts([0, 1], [0, 1]), name);
    assertRefused(await alice.load(workspace, save(bad)), 400, 'INVALID_INPUT', /^line 7: name/);
  }
});

test('a file that is not JSON Lines is refused, with the fix', async () => {
  const workspace = await emptyWorkspace();
  const oneObject = /line 1: each line must be one whole JSON object/;
  for (const [contents, why] of [
    [Buffer.from('{"name":"Café"}', 'latin1'), /line 1: .*Save the file as UTF-8/],
    [Buffer.from(SAMPLE, 'utf16le'), /Save the file as UTF-8/],
    [utf16(SAMPLE).subarray(0, -1), /Save the file as UTF-8/],
    [utf16('{"name":"\ud83d"}'), /Save the file as UTF-8/],
    [JSON.stringify([BRAND]), oneObject],
    [JSON.stringify(BRAND, null, 2), oneObject],
    [SAMPLE.replace('\n', ',\n'), oneObject],
    [SAMPLE.slice(0, -9), /line 2: each line must be one whole/],
    ['\n{"name":"A",}', /line 2: The JSON has .*, at column 13\./],
  ]) {
    assertNotLoaded(await load(workspace, contents), why);
    assertRefused(await alice.load(workspace, contents), 400, 'INVALID_INPUT', why);
  }
  assertNotLoaded(await load(workspace, '\uFEFF\r\n'), /It has no rows/);
  assertNotLoaded(await stack.cli(['load', workspace, 'none.jsonl']), /No such file/);
  assertNotLoaded(await stack.cli(['load', workspace, stack.dir]), /Is a directory/);
  assertNotLoaded(await load('nowhere', SAMPLE), /no such workspace/);
  for (const batch of [[BRAND], BRAND, { brands: BRAND }]) {
    assertRefused(await alice.load(workspace, batch), 400, 'INVALID_INPUT', /lists brands and/);
  }
  const asForm = await alice.send('POST', `/api/workspaces/${workspace}/data`, { form: {} });
  assertRefused(asForm, 400, 'INVALID_INPUT', /application\/jsonl/);
  assert.deepEqual(await stored(workspace), NOTHING);
});

test('a bad row is named with its field, and takes its batch with it', async () => {
  const workspace = await emptyWorkspace();
  const x = (count) => '😀'.repeat(count);
  const urls = (count) => numbered(count, () => 'a.example');
  const longest = {
    brands: [{ name: x(100), aliases: numbered(20, (i) => x(98) + (10 + i)) }],
    answers: [
      anAnswer({ engine: x(64), prompt: x(10_000), text: x(100_000), cited_urls: urls(100) }),
    ],
  };
  assert.deepEqual(
    (await alice.load(await emptyWorkspace(), longest)).json,
    counts([1, 0], [1, 0]),
  );

  for (const [row, why] of [
    [{ aliases: ['A'] }, /must have "name"/],
    [{ name: x(101) }, /name must have at most 100/],
    [{ name: '\u00a0\u200b' }, /name must not be blank/],
    [{ name: 'A\tB' }, /name .* control character/],
    [{ name: 'A', aliases: ['B\nC'] }, /an alias .* line break/],
    [{ name: 'A', aliases: urls(21) }, /aliases must have at most 20/],
    [{ name: 'A', is_own: 'yes' }, /is_own must be/],
    [{ name: 'A', is_own: true }, /only one brand can have is_own/],
    [{ ...ANSWER, engine: undefined }, /must have "engine"/],
    [{ ...ANSWER, engine: x(65) }, /engine must have at most 64/],
    [{ ...ANSWER, text: x(100_001) }, /text must have at most 100000/],
    [{ ...ANSWER, text: 'a\0' }, /text must not contain U\+0000/],
    [{ ...ANSWER, cited_urls: urls(101) }, /cited_urls must have at most 100/],
    [{ ...ANSWER, cited_urls: ['a.example', 'see above'] }, /cited_urls\[1\] is not a web/],
    [{ ...ANSWER, time: '2026-02-30' }, /time "2026-02-30" is not a date/],
    [{ ...ANSWER, time: '2026-03-05 14:30 CST' }, /time zone/],
    [{ ...ANSWER, workspace_id: 'team-blue' }, /workspace_id is not known/],
  ]) {
    const lines = await alice.load(workspace, jsonLines([BRAND, ANSWER, row]), { first_line: 11 });
    const list = 'time' in row ? 'answers' : 'brands';
    const batch = { brands: [BRAND], answers: [ANSWER] };
    batch[list].push(row);
    const lists = await alice.load(workspace, batch);
    assertRefused(lines, 400, 'INVALID_INPUT', why);
    assert.match(lines.json.error.message, /^line 13: /);
    assert.equal(
      lists.json.error.message,
      lines.json.error.message.replace('line 13', `${list}[1]`),
    );
  }
  assert.deepEqual(await stored(workspace), NOTHING);
  assert.deepEqual(await admin.read(`/workspaces/${workspace}/engines`), { engines: [] });
});

test('an answer is the same in any spelling of its time and engine', async () => {
  const workspace = await emptyWorkspace();
  const same = [
    ...['2026-03-05 14:30', 'Thu, 05 Mar 2026 14:30:00 GMT', '05.03.2026 14:30'],
    ...['March 5, 2026, 2:30 PM', 1772721000, '1772721000', 1772721000000],
  ].map((time) => ({ time }));
  same.push({ engine: ' ALPHA\u00a0' }, { cited_urls: null, id: null, is_synthetic: null });
  const like = (changes) => ({ answers: changes.map((change) => ({ ...ANSWER, ...change })) });
  await alice.load(workspace, SAMPLE);
  assert.deepEqual(
    (await alice.load(workspace, like(same))).json,
    counts([0, 0], [0, same.length]),
  );
  assert.deepEqual(await stored(workspace), STORED);

  const others = [{ engine: 'B' }, { prompt: '' }, { text: '' }, { time: 1772721000.5 }, { id: 7 }];
  others.push({ prompt: `${ANSWER.prompt}O`, text: ANSWER.text.slice(1) });
  const reply = await alice.load(workspace, like([...others, { id: '7' }]));
  assert.deepEqual(reply.json, counts([0, 0], [others.length, 1]));
});

test('the fingerprint never changes, or old answers would be loaded again', async () => {
  const workspace = await emptyWorkspace();
  await alice.load(workspace, { answers: [{ ...ANSWER, text: 'Hi', id: 7 }] });
  const sql = `SELECT encode(fingerprint, 'hex') AS hex FROM reports.answers
    WHERE workspace_id = $1`;
  const content = '5:alpha20:2026-03-05T14:30:00Z5:Où ?2:Hi1:7';
  const hex = createHash('sha256').update(content).digest('hex');
  assert.deepEqual(await stack.sql(sql, [workspace]), [{ hex }]);
});

test('a date with two readings is refused until its order is given', async () => {
  const rows = jsonLines(['2026-01-01', '03/05/2026'].map((time) => ({ ...ANSWER, time })));
  const daysIn = async (workspace) =>
    (await stored(workspace)).answers.map(({ time }) => time.slice(0, 10));
  for (const [order, day] of [
    ['dmy', '2026-05-03'],
    ['mdy', '2026-03-05'],
  ]) {
    const workspace = await emptyWorkspace();
    assertNotLoaded(
      await load(workspace, rows),
      /line 2: time "03\/05\/2026" could .*--date-order/,
    );
    assertNotLoaded(await load(workspace, rows, '--date-order=ymd'), /dmy or mdy/);
    assert.equal((await load(workspace, rows, '--date-order', order)).status, 0);
    assert.deepEqual(await daysIn(workspace), ['2026-01-01', day]);
    const again = await alice.load(workspace, rows, { date_order: order });
    assert.deepEqual(again.json, counts([0, 0], [0, 2]));
  }
});

test('loading a brand again changes what is given, and deleting takes any case', async () => {
  const workspace = await emptyWorkspace();
  const brandsAfter = async (...brands) => {
    await alice.load(workspace, { brands });
    return (await alice.brands(workspace)).json.brands.map(Object.values);
  };
  assert.deepEqual(await brandsAfter({ name: 'Café', aliases: ['A', ' A', 'B'], is_own: true }), [
    ['Café', true, ['A', 'B']],
  ]);
  assert.deepEqual(await brandsAfter({ name: 'CAFE\u0301', aliases: null }), [
    ['CAFE\u0301', true, ['A', 'B']],
  ]);
  assert.deepEqual(
    await brandsAfter({ name: 'Café', aliases: [] }, { name: 'Z/C++ 5%?', is_own: true }),
    [
      ['Z/C++ 5%?', true, []],
      ['Café', false, []],
    ],
  );
  for (const name of ['z/c++ 5%?', 'CAFE\u0301']) {
    assert.equal((await alice.deleteBrand(workspace, name)).status, 204);
    assertRefused(await alice.deleteBrand(workspace, name), 404, 'NOT_FOUND');
  }
});

test('an engine keeps its first spelling, in a load and across loads', async () => {
  const workspace = await emptyWorkspace();
  const from = (...engines) => ({ answers: engines.map((engine) => anAnswer({ engine })) });
  await alice.load(workspace, from('Génie', 'GÉNIE', 'Genie'));
  await alice.load(workspace, from('ge\u0301nie'));
  const engines = (await stored(workspace)).answers.map(({ engine }) => engine);
  assert.deepEqual(engines, ['Génie', 'Génie', 'Genie', 'Génie']);
  const path = `/workspaces/${workspace}/engines`;
  assert.deepEqual((await admin.delete(`${path}/g%C3%A9nie`)).json, { deleted: 3 });
  assert.deepEqual(await admin.read(path), { engines: [{ name: 'Genie' }] });
});

test('a workspace has up to 50 brands and 50 engines, and one more is named by line', async () => {
  const workspace = await emptyWorkspace();
  for (const [rowFor, why] of [
    [(i) => ({ name: `Brand ${i}` }), /^line 52: .* at most 50 brands/],
    [
      (i) => anAnswer({ engine: `Engine ${i}` }),
      /^line 52: .* at most 50 engines, and "Engine 50"/,
    ],
  ]) {
    const rows = (count) => jsonLines([rowFor(0), ...numbered(count, rowFor)]);
    assertRefused(await alice.load(workspace, rows(60)), 400, 'INVALID_INPUT', why);
    assert.equal((await alice.load(workspace, rows(50))).status, 200);
    assert.equal((await alice.load(workspace, rows(50))).status, 200);
    assertRefused(await alice.load(workspace, rows(51)), 400, 'INVALID_INPUT', why);
  }
});

test('a batch has up to 1,000 rows and 4 MiB', async () => {
  const workspace = await emptyWorkspace();
  const cited = numbered(100, (i) => `https://site-${i}.example/${'a'.repeat(8)}`);
  const answers = numbered(1000, () => anAnswer({ cited_urls: cited, text: 'é\n'.repeat(100) }));
  const lines = (bytes) => jsonLines([answers[0]]).replaceAll('é', '\\u00e9').padEnd(bytes);
  assert.deepEqual((await alice.load(workspace, { answers })).json, counts([0, 0], [1000, 0]));
  assert.deepEqual((await alice.load(workspace, lines(4 << 20))).json, counts([0, 0], [0, 1]));
  assertRefused(
    await alice.load(workspace, lines((4 << 20) + 1)),
    413,
    'PAYLOAD_TOO_LARGE',
    /4194304/,
  );
  const oneMore = { brands: [BRAND], answers: numbered(1000, () => ANSWER) };
  assertRefused(await alice.load(workspace, oneMore), 413, 'PAYLOAD_TOO_LARGE', /1000 rows/);
});

test('a bad row in a late batch is named by its true line, and nothing is loaded', async () => {
  const workspace = await emptyWorkspace();
  // Batches end after 1,000 lines, and sooner when the lines are long.
  const rows = numbered(2100, (i) => anAnswer({ text: i < 12 ? ' '.repeat(99_000) : 'Acme' }));
  const good = `${jsonLines([BRAND])}\n${jsonLines(rows)}`.replaceAll('\n', '\r\n');
  for (const [bad, why] of [
    [jsonLines([{ ...ANSWER, time: 'soon' }]), /line 2103: time "soon"/],
    [jsonLines([{ name: 'Second', is_own: true }]), /line 2103: only one brand/],
    ['{'.repeat(2 ** 21 + 1), /line 2103: a line may have at most 2097152 bytes/],
  ]) {
    assertNotLoaded(await load(workspace, good + bad), why);
    assert.deepEqual([await stored(workspace), await stagedRows(workspace)], [NOTHING, 0]);
  }
  assert.match((await load(workspace, good)).stdout, /^answers: 2100 added, 0 there already$/m);
  assert.match((await load(workspace, good)).stdout, /^answers: 0 added, 2100 there already$/m);
});

test('standard input loads too, and a terminal gets a progress bar', async () => {
  const FILE = fileOf(jsonLines(numbered(2500, (i) => anAnswer({ id: 1000 + i }))));
  const variables = { FILE, WORKSPACE: await emptyWorkspace() };
  const piped = await shell('cat "$FILE" | "$CLI" load "$WORKSPACE" - 2>&1', variables);
  assert.equal(piped, 'answers: 2500 added, 0 there already\n');

  const onTerminal = `script -qec '"$CLI" load "$WORKSPACE" "$FILE"' /dev/null`;
  const shown = await shell(`${onTerminal} </dev/null`, variables);
  assert.deepEqual(shown.split('\r\x1b[K'), [
    '',
    '[                              ]   0%  checked 0 rows',
    '[############                  ]  40%  checked 1000 rows',
    '[########################      ]  80%  checked 2000 rows',
    '[##############################] 100%  adding 2500 rows',
    'answers: 0 added, 2500 there already\r\n',
  ]);
});

test('staged rows are unseen until a commit that has counted them all', async () => {
  const [workspace, other] = await times(2, emptyWorkspace);
  const id = randomUUID();
  for (const [row, line] of [
    [ANSWER, 2],
    [BRAND, 1],
    [ANSWER, 2],
  ]) {
    const reply = await admin.stage(workspace, id, jsonLines([row]), { first_line: line });
    assert.deepEqual(reply.json, { rows: 1 });
  }
  assertRefused(await admin.commit(workspace, id, 3), 409, 'CONFLICT', /has 2 rows, not 3/);
  assertRefused(await admin.commit(other, id, 2), 409, 'CONFLICT', /has 0 rows/);
  assertRefused(await admin.commit(workspace, 'x', 2), 400, 'INVALID_INPUT', /UUID/);
  await admin.remove(`/workspaces/${other}/loads/${id}`);
  assert.deepEqual(await stored(workspace), NOTHING);

  assert.deepEqual((await admin.commit(workspace, id, 2)).json, counts([1, 0], [1, 0]));
  assertRefused(await admin.commit(workspace, id, 2), 409, 'CONFLICT', /committed already/);
  assert.deepEqual([await stored(workspace), await stored(other)], [STORED, NOTHING]);
});

test('an abandoned load is deleted after its day', async (t) => {
  const [old, fresh] = await times(2, emptyWorkspace);
  for (const workspace of [old, fresh]) await admin.stage(workspace, randomUUID(), SAMPLE);
  for (const table of ['staged_brands', 'staged_answers']) {
    const age = `UPDATE reports.${table} SET expires_at = expires_at - interval '1 day'`;
    await stack.sql(`${age} WHERE workspace_id = $1`, [old]);
  }
  await runWorker(stack, t); // It cleans up when it starts.
  await eventually(async () => (await stagedRows(old)) === 0);
  assert.equal(await stagedRows(fresh), 2);
});

test('loads that meet add each answer once, and the CLI waits for a place', async (t) => {
  const [workspace, other] = await times(2, emptyWorkspace);
  const answers = numbered(500, () => anAnswer());
  const overlapping = (i) => ({ answers: answers.slice(i * 100, i * 100 + 200).reverse() });
  const hold = await holdAnswers(stack, t);
  const replies = times(4, (i) => [alice, admin][i % 2].load(workspace, overlapping(i)));
  await hold.blocks(4);
  for (const caller of [alice, admin]) {
    const refused = await caller.load(workspace, SAMPLE);
    assertRefused(refused, 429, 'CAPACITY_REACHED');
    assert.equal(refused.headers['retry-after'], '2');
  }
  assert.equal((await alice.me()).status, 200);
  const elsewhere = alice.load(other, SAMPLE);
  await hold.blocks(5);

  // More often than it would try after a fault.
  const patient = load(workspace, jsonLines(answers));
  const isItsRefusal = ({ route, status }) => status === 429 && route.endsWith('/rows');
  await eventually(() => stack.logs('report-api').filter(isItsRefusal).length > 6);
  await hold.release();
  const added = (await replies).map(({ json }) => json.answers.added);
  assert.equal((await elsewhere).status, 200, "one workspace cannot take every customer's place");
  const { stdout } = await patient;
  assert.equal(added.reduce((a, b) => a + b) + Number(/(\d+) added/.exec(stdout)[1]), 500);
  assert.equal((await stored(workspace)).answers.length, 500);
});

test('the CLI repeats a batch after a fault, and says when the outcome is unknown', async (t) => {
  const workspace = await emptyWorkspace();
  const faults = [/first_line=1001/, /commit/];
  const proxy = await startDouble(async ({ method, url, headers, text }) => {
    const { status, json } = await request(stack.env.REPORT_API_ADMIN_URL + url, {
      method,
      body: text,
      headers: { authorization: headers.authorization, 'content-type': headers['content-type'] },
    });
    return faults[0]?.test(url) && faults.shift() ? { status: 502 } : { status, json };
  });
  t.after(proxy.close);
  const env = { ...stack.env, REPORT_API_ADMIN_URL: proxy.url };
  const args = ['load', workspace, fileOf(jsonLines(numbered(1100, () => anAnswer())))];
  const unsure = await runProgram('tenantgate', args, { env });
  assert.deepEqual([unsure.status, faults], [3, []]);
  assert.match(unsure.stderr, /Either all of it was loaded or none\. Load it again/);
  const again = await runProgram('tenantgate', args, { env });
  assert.equal(again.stdout, 'answers: 0 added, 1100 there already\n');
});
