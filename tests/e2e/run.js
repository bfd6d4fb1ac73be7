// Runs the test files that are named. Their stacks start from one database, made here.
// E2E_JOBS sets how many run at once.
import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { makeTemplate } from './support/stack.js';

const files = process.argv.slice(2);
const template = files.length > 1 ? await makeTemplate() : '';
// One more than there are cores, since tests spend part of their time waiting.
const concurrency = process.env.E2E_JOBS ?? Math.min(availableParallelism() + 1, 8);

const { status } = spawnSync(
  process.execPath,
  ['--test', `--test-concurrency=${concurrency}`, '--test-reporter=spec', ...files],
  { stdio: 'inherit', env: { ...process.env, STACK_TEMPLATE: template } },
);
if (template) rmSync(template, { recursive: true });
process.exit(status ?? 1);
