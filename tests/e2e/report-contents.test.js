// What a report counts, against values that are worked out here, and its CSV.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startStack } from './support/index.js';
import {
  addAnswers,
  addWorkspace,
  AdminCaller,
  ADVANCED,
  anAnswer,
  assertRefused,
  holdAnswers,
  holdAtPosition,
  holdLock,
  numbered,
  picker,
  ReportCaller,
} from './support/reports.js';

const stack = await startStack({ env: { DATABASE_SECONDS: '60' } });
const staff = await ReportCaller.signedIn(stack, 'staff');
const admin = AdminCaller.of(stack);

// No result may depend on the database's time zone.
for (const variable of ['REPORT_API_DATABASE_URL', 'JOB_WORKER_DATABASE_URL']) {
  await stack.sql(`ALTER ROLE current_user SET timezone = 'Asia/Tokyo'`, [], stack.env[variable]);
}
await stack.sql(
  `SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
   WHERE application_name IN ('report-api', 'job-worker')`,
  [],
  stack.env.STACK_SUPERUSER_URL,
);

const DAY_MS = 86_400_000;

const distinct = (values) => [...new Set(values)].sort();
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const percent = (part, whole) => (whole ? Math.round((10_000 * part) / whole) / 100 : 0);

function mentionsOf({ name, aliases = [] }, answers) {
  const names = [name, ...aliases].map((one) => one.normalize().replace(/[+.]/g, '\\$&'));
  const word = new RegExp(`(?<![\\p{L}\\p{N}])(${names.join('|')})(?![\\p{L}\\p{N}])`, 'iu');
  return answers.filter(({ text }) => word.test(text.normalize())).length;
}

const observe = (brand, answers) =>
  distinct(answers.map(({ engine }) => engine)).map((engine) => {
    const own = answers.filter((answer) => answer.engine === engine);
    return { engine, mentions: mentionsOf(brand, own), samples: own.length };
  });

function mondayOf({ time }) {
  const day = new Date(time);
  return new Date(day - ((day.getUTCDay() + 6) % 7) * DAY_MS).toJSON().slice(0, 10);
}

function topDomains(answers) {
  const counts = new Map();
  for (const { cited_urls: urls = [] } of answers) {
    for (const domain of new Set(urls.map((url) => new URL(url).hostname.replace(/^www\./, '')))) {
      counts.set(domain, (counts.get(domain) ?? 0) + 1);
    }
  }
  const ranked = [...counts].sort(([a, m], [b, n]) => n - m || (a < b ? -1 : 1));
  return ranked.slice(0, 10).map(([domain, citations]) => ({ domain, citations }));
}

/** The figures of an advanced report on these answers. The competitors must be in name order. */
function figuresOf(brands, answers) {
  const [own, ...others] = brands;
  const ofAll = (some) => sum(brands.map((brand) => mentionsOf(brand, some)));
  const share = (brand, some) => ({
    mentions: mentionsOf(brand, some),
    share_percent: percent(mentionsOf(brand, some), ofAll(some)),
  });
  return {
    brand: own.name,
    observations: observe(own, answers),
    competitors: others.map((one) => ({ brand: one.name, observations: observe(one, answers) })),
    share_of_voice: brands.map((brand) => ({ brand: brand.name, ...share(brand, answers) })),
    weekly_trend: distinct(answers.map(mondayOf)).map((week) => {
      const some = answers.filter((answer) => mondayOf(answer) === week);
      return { week, samples: some.length, ...share(own, some) };
    }),
    top_domains: topDomains(answers),
  };
}

const assertIncludes = (report, part) => assert.deepEqual(report, { ...report, ...part });

async function workspaceWith(answers, brands) {
  const workspace = await addWorkspace(stack, { brands });
  await addAnswers(stack, workspace, answers);
  return workspace;
}

/** Gives each answer an engine of its own, so that a report tells which ones it counted. */
const oneEach = (answers) => answers.map((answer, i) => ({ ...answer, engine: String(i + 10) }));
const counted = ({ observations }, list) => observations.map(({ engine }) => list[engine - 10]);

test("the demo's reports agree with its answers", async () => {
  const rows = await stack.sql(
    `SELECT workspace_id, engine, body AS text FROM reports.answers WHERE prompt ~ 'onboarding'`,
  );
  for (const [workspace, name] of [
    ['team-red', 'Red Kite'],
    ['team-blue', 'Blue Heron'],
  ]) {
    const answers = rows.filter((row) => row.workspace_id === workspace);
    const report = await staff.report(workspace);
    assert.ok(mentionsOf({ name }, answers) > 0);
    assert.deepEqual(report.observations, observe({ name }, answers));
    assert.match(report.summary, /^Synthetic data\. /);
  }
});

test('reports over 3,000 answers, with gaps, agree with an independent count', async () => {
  const brands = [
    { name: 'Café', aliases: ['Kaffee Haus'] },
    { name: '.NET', aliases: ['dotnet'] },
    { name: 'Acme' },
    { name: 'C++', aliases: ['cpp', 'dotnet'] },
    { name: 'Never Named' },
    { name: 'Ünï Co' },
  ];
  const words = ['Café', 'CAFÉ', 'cafe\u0301', 'cafe', 'cafés', 'kaffee haus', 'Kaffee', '.NET'];
  words.push('ASP.NET', 'DotNet', '(acme)', 'Acme2', 'xAcme', 'c++,', 'ObjC++', 'CPP');
  words.push('üNÏ co.', 'Uni Co', 'and', 'the', '😀');
  const pick = picker(1);
  const hours = numbered(24 * 40, (hour) => Date.UTC(2025, 11, 10, hour));
  const sites = numbered(14, (i) => `site-${i}.example`);
  const url = () => `${pick(['https://', 'http://www.', 'HTTPS://WWW.'])}${pick(sites)}/a?b`;
  const answers = numbered(3000, () => ({
    engine: pick(['zeta', 'alpha', 'mu']),
    prompt: pick(['How do I onboard a team?', 'Which is cheapest?']),
    text: numbered(5, () => pick(words)).join(' '),
    cited_urls: numbered(pick([0, 1, 4]), url),
    time: pick(hours),
  }));
  // The first stretch of 20,000 ends inside a batch, a later one is empty, and the last is short.
  const workspace = await addWorkspace(stack, { brands });
  for (const [i, gap] of [0, 18_500, 45_000].entries()) {
    await addAnswers(stack, workspace, answers.slice(i * 1000, i * 1000 + 1000), { gap });
  }

  const onTopic = answers.filter(({ prompt }) => prompt.includes('onboard'));
  const figures = figuresOf(brands, onTopic);
  assert.ok(figures.weekly_trend.some(({ week }) => week === '2025-12-29'));
  const report = await staff.report(workspace, ADVANCED);
  assertIncludes(report, figures);
  const [own, ...others] = figures.share_of_voice;
  const rest = others.map((one) => `, ${one.brand} in ${one.mentions}`).join('');
  const summary = `Café is mentioned in ${own.mentions} of ${onTopic.length} answers on this topic`;
  assert.equal(report.summary, `${summary}${rest}.`);

  const { report_id: id, ...basic } = await staff.report(workspace);
  assert.deepEqual(basic, {
    status: 'completed',
    workspace_id: workspace,
    topic: 'onboarding',
    report_type: 'basic',
    brand: 'Café',
    summary: `${summary}.`,
    observations: figures.observations,
  });
  assert.notEqual(id, report.report_id);

  const dates = { date_from: '2025-12-31', date_to: '2026-01-05' };
  const within = ({ time }) => time >= Date.UTC(2025, 11, 31) && time < Date.UTC(2026, 0, 6);
  assertIncludes(await staff.report(workspace, { ...ADVANCED, ...dates }), {
    ...dates,
    ...figuresOf(brands, onTopic.filter(within)),
  });
});

test('each answer at the edge of a stretch is counted once', async () => {
  const workspace = await addWorkspace(stack);
  // Positions 1, 20,000, 20,001, 40,000 and 40,001.
  for (const gap of [0, 19_998, 0, 19_998, 0]) await addAnswers(stack, workspace, [{}], { gap });
  assert.equal((await staff.report(workspace)).observations[0].samples, 5);
});

test('a date range is whole days in UTC, and either end may be open', async () => {
  const times = [
    '2026-03-04T23:59:59.999999Z',
    '2026-03-05T01:00:00+02:00',
    '2026-03-05T00:00:00Z',
    '2026-03-05T23:59:59.999999Z',
    '2026-03-05T20:00:00-05:00',
    '2026-03-06T00:00:00Z',
  ];
  const workspace = await workspaceWith(oneEach(times.map((time) => ({ time }))));
  for (const [dates, expected] of [
    [{ date_from: '2026-03-05', date_to: '2026-03-05' }, times.slice(2, 4)],
    [{ date_from: '2026-03-05', date_to: null }, times.slice(2)],
    [{ date_to: '2026-03-05' }, times.slice(0, 4)],
    [{ date_from: '1970-01-01', date_to: '2099-12-31' }, times],
    [{ date_from: '2026-03-07' }, []],
  ]) {
    assert.deepEqual(counted(await staff.report(workspace, dates), times), expected);
  }
});

test('a trend has the last 260 weeks, and says so if there were more', async () => {
  const answers = numbered(261, (i) => ({ time: Date.UTC(2020, 0, 5 + 7 * i, 23), text: 'None' }));
  const report = await staff.report(await workspaceWith(answers), ADVANCED);
  const weeks = answers.slice(1).map(mondayOf);
  assertIncludes(report, {
    weekly_trend: weeks.map((week) => ({ week, mentions: 0, samples: 1, share_percent: 0 })),
    share_of_voice: [{ brand: 'Acme', mentions: 0, share_percent: 0 }],
  });
  assert.match(report.summary, /only the last 260 weeks/);
});

test('the most cited domains are exact among more than 16,384', async () => {
  const citing = (domains, fields) => ({
    cited_urls: domains.map((domain) => `https://${domain}.example/`),
    ...fields,
  });
  // The winners come only after the worker's own table is full.
  const rare = numbered(170, (i) => citing(numbered(100, (j) => `rare-${i}-${j}`)));
  const popular = numbered(6, (i) => citing(numbered(i + 1, (j) => `top-${j}`)));
  const outside = [{ prompt: 'pricing' }, { time: '2020-01-01' }].flatMap((fields) =>
    numbered(9, () => citing(['outside'], fields)),
  );
  const workspace = await workspaceWith([...rare, ...popular, ...outside]);
  const report = await staff.report(workspace, { ...ADVANCED, date_from: '2026-01-01' });
  assert.deepEqual(report.top_domains, topDomains([...rare, ...popular]));
});

test('a mention is a whole word, in any case and any script', async () => {
  const cases = [
    ['Acme', ['acme', "ACME's", '_Acme_', 'Acme™', 'Acmes, Acme'], ['Acme2']],
    ['Acme', ['用Acme的', 'がAcme'], ['éAcme']],
    ['Acme', ['Acme+Globex', 'Ac\u00adme', '❤️Acme'], ['Acmé', 'Acme+', 'Ac me', '']],
    ['C', ['plain C.'], ['C++', 'C#', 'C++17']],
    ['C++', ['c++', '(C++)'], ['C', 'C+', 'ObjC++']],
    ['Straße', ['STRASSE'], ['Strase']],
    ['Οδός', ['ΟΔΌΣ'], ['Οδόσα']],
    ['Việt', ['VIỆT', 'Vie\u0302\u0323t', 'Vie\u0323\u0302t'], ['Viet', 'Viêt']],
    ['Red Kite', ['red\n  kite', 'Red\u00a0Kite'], ['RedKite', 'Red Kites']],
    ["Bob's", ['Bob’s'], ['Bobs']],
    ['삼성', ['삼성은'], ['삼서']],
    ['Acme', [`${'ΐ'.repeat(99990)} Acme`], ['😀'.repeat(100000)]],
  ];
  for (const [brand, yes, no] of cases) {
    const texts = [...yes, ...no];
    const workspace = await workspaceWith(oneEach(texts.map((text) => ({ text }))), [brand]);
    const { observations } = await staff.report(workspace);
    assert.equal(observations.length, texts.length);
    const found = observations.filter((one) => one.mentions);
    assert.deepEqual(counted({ observations: found }, texts), yes);
  }
});

test('a brand in the prompt or in a cited URL is no mention', async () => {
  const answer = {
    prompt: 'Acme onboarding',
    text: 'No idea',
    cited_urls: ['https://acme.example'],
  };
  const { observations } = await staff.report(await workspaceWith([answer, { text: 'Acme Acme' }]));
  assert.deepEqual(observations, [{ engine: 'engine', mentions: 1, samples: 2 }]);
});

test('a topic is words in any form, phrases, or and -exclusions', async () => {
  const texts = [
    'A free trial is included',
    'The trial is not free',
    'Prices are fair',
    'See pricing/billing',
    'Add a <script> tag to the checkout',
    'It takes <an hour to migrate -> done',
    'A self-hosted CI/CD server',
    'Self hosted, on a CD',
    'Cafe\u0301 culture',
    'Send an api_key to help@acme.example',
    // These two would outlast the load's time limit, if Postgres parsed them as they are.
    'a_'.repeat(50_000),
    '1a@'.repeat(33_000),
  ];
  const workspace = await workspaceWith(oneEach(texts.map((text) => ({ text, prompt: 'Advice' }))));
  for (const [topic, ...expected] of [
    ['TRIALS, free!', 0, 1],
    ['"free trial"', 0],
    ['“free trial”', 0],
    ['trial or price', 0, 1, 2, 3],
    ['trial -included', 1],
    ['trial -"free trial"', 1],
    ['trial - included', 0],
    ['advice billing', 3],
    ['checkout', 4],
    ['migrating', 5],
    ['self-hosted', 6, 7],
    ['"self-hosted CI"', 6],
    ['hosted -CI/CD', 7],
    ['caf\u00e9', 8],
    ['API_KEY help@acme.example', 9],
    ['trial weather'],
  ]) {
    const found = counted(await staff.report(workspace, { topic }), texts);
    assert.deepEqual(
      found,
      expected.map((i) => texts[i]),
      topic,
    );
  }
});

test('no matching answers is a clear empty report, whatever the topic', async () => {
  const workspace = await workspaceWith([{}], ['Acme', 'Globex']);
  const empty = {
    status: 'completed',
    observations: [],
    share_of_voice: [],
    weekly_trend: [],
    top_domains: [],
  };
  assert.equal((await staff.report(workspace, ADVANCED)).observations.length, 1);
  assertIncludes(await staff.report(await addWorkspace(stack), ADVANCED), empty);
  const summaryOf = async (topic) => (await staff.report(workspace, { topic })).summary;
  assert.match(await summaryOf('weather'), /^No stored answers match this topic/);
  assert.match(await summaryOf('IT'), /^The topic has no word to search for/);
  const repeats = ['-', '"', '-"', '!', '(', 'x ', 'x-', 'x or ', 'x -or ', '𠀀'];
  for (const topic of [
    ...['weather', 'the', "'&|!(:*\\", "x'); DELETE FROM reports.answers; --", '%s%n', 'x\x1b\n'],
    ...repeats.map((part) => part.repeat(2000 / [...part].length)),
    `x ${'-"'.repeat(900)}y`,
    `"${'x '.repeat(990)}"`,
  ]) {
    const report = await staff.report(workspace, { ...ADVANCED, topic });
    assertIncludes(report, { ...empty, topic: topic.trim() });
  }
});

test('a summary says how much is synthetic', async () => {
  const workspace = await workspaceWith([{ text: 'Acme' }, { text: 'No', is_synthetic: true }]);
  assert.equal(
    (await staff.report(workspace)).summary,
    'Synthetic data in 1 of the answers. Acme is mentioned in 1 of 2 answers on this topic.',
  );
});

test('a workspace that allows no report fails at once, and says why', async () => {
  const names = numbered(50, (i) => `name-${i}`);
  const workspace = await workspaceWith(
    names.map((engine) => ({ engine })),
    names,
  );
  const fullest = await staff.report(workspace, ADVANCED);
  assert.equal(fullest.competitors[48].observations.length, 50);

  // Loading refuses the first two.
  for (const [change, why] of [
    [
      `UPDATE reports.answers SET engine = 'one more' WHERE workspace_id = $1 AND position = 101`,
      /50 engines/,
    ],
    [`INSERT INTO reports.brands VALUES ($1, 'one more')`, /50 brands/],
    [`UPDATE reports.brands SET is_own = false WHERE workspace_id = $1`, /no brand/],
  ]) {
    await addAnswers(stack, workspace, [{ engine: names[0] }], { gap: 50 });
    await stack.sql(change, [workspace]);
    const report = await staff.report(workspace, ADVANCED);
    assert.deepEqual([report.status, report.error.code], ['failed', 'REPORT_FAILED']);
    assert.match(report.error.message, why);
    assert.deepEqual((await staff.status(report.report_id)).json, report);
    const attempts = 'SELECT attempt FROM reports.jobs WHERE id = $1';
    assert.deepEqual(await stack.sql(attempts, [report.report_id]), [{ attempt: 1 }]);
  }
});

test('a report that is under way sees none of a load that comes meanwhile', async (t) => {
  const workspace = await workspaceWith([{}, {}, {}]);
  await addAnswers(stack, workspace, [{}], { gap: 30_000 });
  const hold = await holdAtPosition(stack, t, workspace, 2);
  const id = await staff.start(workspace, ADVANCED);
  await hold.blocks(1);
  const batch = { brands: [{ name: 'Globex' }], answers: [anAnswer()] };
  assert.equal((await admin.load(workspace, batch)).status, 200);
  await hold.release();
  assert.match((await staff.finished(id)).summary, /in 4 of 4 answers on this topic\.$/);
  assert.match((await staff.report(workspace, ADVANCED)).summary, /in 5 of 5 .*, Globex in 0\.$/);
});

test("a report that sees a load's brands sees its answers too", async (t) => {
  const workspace = await workspaceWith([{}]);
  // The load has written its brand and waits to write its answer. The report queues behind a lock
  // that is granted only once the load has committed.
  const loadGate = await holdLock(stack, t, 'LOCK TABLE reports.engines');
  const batch = { brands: [{ name: 'Globex' }], answers: [anAnswer({ text: 'Globex' })] };
  const loaded = admin.load(workspace, batch);
  await loadGate.blocks(1);
  const reportGate = await holdLock(stack, t, '');
  const locked = reportGate.sql('LOCK TABLE reports.brands');
  await loadGate.blocks(2);
  const id = await staff.start(workspace, ADVANCED);
  await loadGate.blocks(3);
  await loadGate.release();
  await Promise.all([loaded, locked]);
  await reportGate.release();
  assert.match((await staff.finished(id)).summary, /in 1 of 2 .*, Globex in 1\.$/);
});

/** RFC 4180, strictly. Returns an object for each row. */
function parseCsv(text) {
  assert.equal(text[0], '\uFEFF');
  const cell = /(?:"((?:[^"]|"")*)"|([^",\r\n]*))(,|\r\n)/y;
  const rows = [[]];
  for (cell.lastIndex = 1; cell.lastIndex < text.length;) {
    const [, quoted, bare, end] = cell.exec(text) ?? assert.fail(`not CSV: ${text}`);
    rows.at(-1).push(bare ?? quoted.replaceAll('""', '"'));
    if (end !== ',') rows.push([]);
  }
  assert.deepEqual(rows.pop(), []);
  const [names, ...records] = rows;
  return records.map((record) => {
    assert.equal(record.length, names.length);
    return Object.fromEntries(names.map((name, i) => [name, record[i]]).filter(([, v]) => v));
  });
}

test('the CSV holds every figure of the report', async () => {
  const report = await staff.report('team-red', {
    ...ADVANCED,
    topic: 'easiest, "help desk"\r\nteam',
  });
  const { topic, brand } = report;
  const rows = (section, items, rest) =>
    items.map((item) => {
      const cells = Object.entries({ section, topic, ...rest, ...item });
      return Object.fromEntries(cells.map(([name, value]) => [name, String(value)]));
    });
  const expected = [
    ...rows('observations', report.observations, { brand }),
    ...report.competitors.flatMap((one) =>
      rows('competitors', one.observations, { brand: one.brand }),
    ),
    ...rows('share_of_voice', report.share_of_voice),
    ...rows('weekly_trend', report.weekly_trend, { brand }),
    ...rows('top_domains', report.top_domains),
  ];
  assert.equal(distinct(expected.map((row) => row.section)).length, 5);

  const { text, headers } = await staff.csv(report.report_id);
  assert.deepEqual(parseCsv(text), expected);
  assert.equal(headers['content-type'], 'text/csv; charset=utf-8');
  assert.equal(
    headers['content-disposition'],
    `attachment; filename="report-${report.report_id}.csv"`,
  );

  const empty = await staff.report('team-red', { topic: 'weather' });
  assert.deepEqual(parseCsv((await staff.csv(empty.report_id)).text), []);
});

test("a CSV's cells stay text, wherever they came from", async () => {
  const answer = { engine: '=HYPERLINK("a","b")', cited_urls: ['https://-1.example'] };
  const workspace = await workspaceWith([answer], ['@Acme', '007']);
  const { report_id: id } = await staff.report(workspace, { ...ADVANCED, topic: '+onboarding' });
  const rows = parseCsv((await staff.csv(id)).text);
  const cells = (column) => distinct(rows.map((row) => row[column]).filter(Boolean));
  assert.deepEqual(['topic', 'brand', 'engine', 'domain'].map(cells), [
    ["'+onboarding"],
    ["'007", "'@Acme"],
    [`'=HYPERLINK("a","b")`],
    ["'-1.example"],
  ]);
});

test('there is no CSV of a report that has not completed', async (t) => {
  const failed = await staff.report(await addWorkspace(stack, { brands: [] }));
  const hold = await holdAnswers(stack, t);
  const [pending, cancelled] = [await staff.start('team-red'), await staff.start('team-red')];
  await hold.blocks(2);
  await staff.cancel(cancelled);
  for (const [id, why] of [
    [failed.report_id, /failed/],
    [pending, /running/],
    [cancelled, /cancelled/],
  ]) {
    assertRefused(await staff.csv(id), 409, 'REPORT_NOT_COMPLETED', why);
  }
  const download = staff.csv(pending, { wait_seconds: 25 });
  await hold.release();
  assert.equal(parseCsv((await download).text).length, 2);
});
