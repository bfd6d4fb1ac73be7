// Tool search on GitHub's API: recall and time through the gateway, beside two peers.
// With --tuning it leaves the held-out tasks alone, and lists the misses among the others.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../e2e/support/folders.js';
import { signIn } from '../e2e/support/oauth.js';
import { bm25, postgresSearch } from './search-peers.js';
import { median, onStack, peakMiB, percentile, printTable, secondsFor } from './support.js';

const OPENAPI = join(ROOT, 'node_modules/@octokit/openapi/generated/api.github.com.json');
const TIMED_ROUNDS = 5;
const isTuning = process.argv.includes('--tuning');

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

/** The file's heading gives the rule for the halves. */
function readTasks() {
  const tasks = readFileSync(join(ROOT, 'tests/bench/search-tasks.tsv'), 'utf8')
    .split('\n')
    .filter((line) => line && !line.startsWith('#'))
    .map((line) => line.split('\t'))
    .map(([group, query, labels]) => ({ group, query, operations: labels.split(' ') }))
    .sort((a, b) => sha256(a.query).localeCompare(sha256(b.query)));
  return ['common', 'sample'].flatMap((name) => {
    const group = tasks.filter((task) => task.group === name);
    return group.map((task, at) => ({ ...task, isHeldOut: at >= group.length / 2 }));
  });
}

/** The lock's tools, each with the operationId that it came from and the text that it has. */
function readTools(stack) {
  const { paths } = readJson(OPENAPI);
  const lock = readJson(stack.env.TENANTGATE_LOCK);
  return Object.values(lock.backends.github.tools).map(({ definition, binding, tags = [] }) => ({
    operation: paths[binding.path][binding.method.toLowerCase()].operationId,
    name: definition.name,
    title: definition.title,
    description: definition.description ?? '',
    rest: [...tags, binding.path, ...Object.keys(definition.inputSchema.properties ?? {})].join(' '),
  }));
}

/** Gives each task the names that were found, and the place of the first right one. */
async function answer(search, tasks, tools) {
  const operationOf = new Map(tools.map((tool) => [tool.name, tool.operation]));
  const answers = [];
  for (const task of tasks) {
    const names = await search(task.query, 10);
    const at = names.findIndex((name) => task.operations.includes(operationOf.get(name)));
    answers.push({ ...task, names, place: at < 0 ? Infinity : at + 1 });
  }
  return answers;
}

function recall(answers, top) {
  const found = answers.filter(({ place }) => place <= top).length;
  return answers.length ? `${((100 * found) / answers.length).toFixed(1)}% (${found}/${answers.length})` : '';
}

function recallCells(answers) {
  const heldOut = answers.filter((one) => one.isHeldOut);
  const tuning = answers.filter((one) => !one.isHeldOut);
  const groups = ['common', 'sample'].map((name) => heldOut.filter(({ group }) => group === name));
  return [...[tuning, heldOut, ...groups].map((some) => recall(some, 5)), recall(heldOut, 1), recall(heldOut, 10)];
}

async function timeCells(act, tasks) {
  const times = [];
  for (let round = 0; round < TIMED_ROUNDS; round++) {
    for (const { query } of tasks) times.push(1000 * (await secondsFor(() => act(query, 5))));
  }
  return [median(times), percentile(times, 0.99)].map((ms) => ms.toFixed(2));
}

/** 500 characters of the API's commonest beginnings, each of which also finds every longer word. */
function longestQuery(tools) {
  const counts = new Map();
  for (const [start] of JSON.stringify(tools).matchAll(/\b[a-z]{3}/g)) counts.set(start, (counts.get(start) ?? 0) + 1);
  return [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)).slice(0, 125).join(' ');
}

/** User and system time, in the kernel's ticks of 10 ms. */
function cpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return 10 * (Number(fields[11]) + Number(fields[12]));
}

// The backend is never called.
const overlay = (stack) => ({
  backends: { github: { openapi: OPENAPI, url: `http://127.0.0.1:${stack.sparePort()}`, auth: 'none' } },
  endpoints: { default: { tools: ['github/*'], search: true } },
  rate_limits: [{ per: 'user', calls: 1_000_000, seconds: 60 }],
});

await onStack({ overlay }, async (stack) => {
  const pid = stack.pid('gateway');
  const tasks = readTasks().filter((task) => !(isTuning && task.isHeldOut));
  const tools = readTools(stack);
  const unserved = tasks.filter((task) => !tools.some((tool) => task.operations.includes(tool.operation)));
  console.log(`${tools.length} tools. ${unserved.length} of ${tasks.length} tasks have none, and count as misses.`);
  console.log(`The gateway started in ${cpuMs(pid)} ms of CPU, and peaked at ${peakMiB(pid).toFixed(0)} MiB.\n`);

  const { mcp } = await signIn(stack, 'alice');
  const gateway = async (query, limit) => {
    const result = await mcp.value('search_tools', { query, limit });
    mcp.transcript.length = 0;
    return result.tools.map((tool) => tool.name);
  };
  const postgres = await postgresSearch(stack, tools);
  const recalls = [];
  for (const [name, search] of Object.entries({
    Tenantgate: gateway,
    'Postgres full-text search': postgres.search,
    'plain BM25': bm25(tools),
  })) {
    recalls.push([name, ...recallCells(await answer(search, tasks, tools))]);
  }
  printTable([
    ['', 'Tuning, top 5', 'Held out, top 5', 'of which common', 'and sampled', 'Held out, top 1', 'Held out, top 10'],
    ...recalls,
  ]);

  const longest = longestQuery(tools);
  const cpuBefore = cpuMs(pid);
  const searchTimes = await timeCells(gateway, tasks);
  const cpuEach = (cpuMs(pid) - cpuBefore) / (TIMED_ROUNDS * tasks.length);
  printTable([
    ['Round trip', 'Median, ms', '99th percentile, ms'],
    ['`search_tools`, through nginx', ...searchTimes],
    ['`search_tools`, with the longest query', ...(await timeCells(() => gateway(longest, 5), tasks))],
    ['`tools/list`, through nginx', ...(await timeCells(() => mcp.tools(), tasks))],
    ['Postgres full-text search, names only', ...(await timeCells(postgres.search, tasks))],
  ]);
  console.log(`A search costs the gateway ${cpuEach.toFixed(2)} ms of CPU.`);
  await postgres.close();

  const sizes = [];
  for (const { query } of tasks) sizes.push((await mcp.call('search_tools', { query })).content[0].text.length);
  console.log(`The list has ${JSON.stringify(await mcp.tools()).length} characters, and the median result ${median(sizes)}.`);

  for (const { query, operations, names, place } of isTuning ? await answer(gateway, tasks, tools) : []) {
    if (place > 5) console.log(`${query}\n  wanted ${operations[0]}; got ${names.slice(0, 5).join(', ')}`);
  }
});
