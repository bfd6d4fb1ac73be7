// An advanced report over many answers, beside counting the same mentions in Postgres alone.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expectStatus, request } from '../e2e/support/http.js';
import { BRANDS, writeAnswers } from './answers.js';
import { median, onStack, peakMiB, printTable, secondsFor, tenantgate } from './support.js';

const ROUNDS = 3;
const CASES = [
  { answers: 100_000, domains: 5000 },
  { answers: 1_000_000, domains: 5000 },
  { answers: 1_000_000, domains: 200_000 },
];

async function report(stack, bearer, workspace) {
  const url = `${stack.env.STACK_REPORT_API_URL}/api/reports`;
  const json = { workspace_id: workspace, topic: 'onboarding', report_type: 'advanced' };
  const { report_id: id } = expectStatus(await request(url, { bearer, json }), 202);
  for (;;) {
    const reply = await request(`${url}/${id}/result?wait_seconds=25`, { bearer });
    if (reply.status !== 202) return expectStatus(reply, 200);
  }
}

/** Only the mentions of each brand: no engines, weeks or domains. */
async function countInSql(stack, workspace) {
  const patterns = BRANDS.map(({ name, aliases }) => {
    const names = [name, ...aliases].join('|').replaceAll('+', '\\+');
    return `\\m(${names})(?![[:alnum:]])`;
  });
  const counts = patterns.map((_, i) => `count(*) FILTER (WHERE body ~* $${i + 2})::int`);
  const sql = `SELECT ARRAY[${counts}] AS counts FROM reports.answers
    WHERE workspace_id = $1 AND words @@ (SELECT reports.topic_query('onboarding'))`;
  return (await stack.sql(sql, [workspace, ...patterns]))[0].counts;
}

async function measure(stack, bearer, { answers, domains }) {
  const workspace = `answers-${answers}-${domains}`;
  const file = join(stack.dir, 'answers.jsonl');
  const expected = await writeAnswers(file, answers, domains);
  await tenantgate(stack, 'workspaces', 'set', workspace, '--plan', 'pro');
  const load = await secondsFor(() => tenantgate(stack, 'load', workspace, file));
  rmSync(file);
  await stack.sql('VACUUM ANALYZE reports.answers');
  await stack.sql('CHECKPOINT', [], stack.env.STACK_SUPERUSER_URL);

  await stack.restart('job-worker');
  const times = [];
  const check = ({ share_of_voice: shares }) => {
    const found = BRANDS.map(({ name }) => shares.find(({ brand }) => brand === name).mentions);
    assert.deepEqual(found, expected);
  };
  while (times.length < ROUNDS) {
    times.push(await secondsFor(async () => check(await report(stack, bearer, workspace))));
  }
  const memory = peakMiB(stack.pid('job-worker'));
  const sql = await secondsFor(async () =>
    assert.deepEqual(await countInSql(stack, workspace), expected),
  );
  await tenantgate(stack, 'workspaces', 'delete', workspace, '--yes');
  await stack.sql('VACUUM FULL reports.answers, reports.staged_answers');

  const sizes = [answers, domains].map((count) => count.toLocaleString('en'));
  return [...sizes, ...[median(times), memory, sql, load].map((figure) => figure.toFixed(1))];
}

await onStack({}, async (stack) => {
  const { access_token: bearer } = await stack.idp.tokensFor('staff');
  const rows = [['Answers', 'Domains', 'Report, s', "Worker's peak, MiB", 'SQL alone, s', 'Load, s']];
  for (const one of CASES) rows.push(await measure(stack, bearer, one));
  printTable(rows);
});
