// What the benchmarks share. They run the release build, on a stack of their own.
import { readFileSync } from 'node:fs';
import os from 'node:os';
import { join } from 'node:path';
import { ROOT } from '../e2e/support/folders.js';
import { startStack } from '../e2e/support/stack.js';

/** Runs `measure` on a new stack, and takes that down afterwards. */
export async function onStack(options, measure) {
  const env = { STACK_BIN: join(ROOT, 'build/bin'), STACK_GATEWAY_THREADS: '', ...options.env };
  const stack = await startStack({ ...options, env, t: { after() {} } });
  const [{ server_version: postgres }] = await stack.sql('SHOW server_version');
  console.log(`${os.availableParallelism()} cores, ${os.cpus()[0].model}, Postgres ${postgres}\n`);
  try {
    await measure(stack);
  } finally {
    await stack.close();
  }
}

/** Runs a `tenantgate` command that must succeed. */
export async function tenantgate(stack, ...args) {
  const { status, stdout, stderr } = await stack.cli(args);
  if (status !== 0) throw new Error(stderr);
  return stdout;
}

export const percentile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];

export const median = (values) => percentile(values, 0.5);

export async function secondsFor(work) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

/** Calls `act` with each number below `count`, `width` at a time. */
export async function inParallel(count, width, act) {
  let next = 0;
  const lane = async () => {
    while (next < count) await act(next++);
  };
  await Promise.all(Array.from({ length: width }, lane));
}

export const peakMiB = (pid) =>
  Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;

/** Prints rows of cells as a Markdown table, whose first row is its heading. */
export function printTable([heading, ...rows]) {
  for (const cells of [heading, heading.map(() => '---'), ...rows]) {
    console.log(`| ${cells.join(' | ')} |`);
  }
  console.log();
}
