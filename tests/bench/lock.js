// `tenantgate lock` on GitHub's API, beside a peer that only loads it, and on many small real files.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { stringify } from 'yaml';
import { configForEach, exampleFiles, GITHUB } from '../e2e/support/descriptions.js';
import { ROOT, scratchFolder } from '../e2e/support/folders.js';
import { median, peakMiB, printTable } from './support.js';

const RUNS = 5;
const TICKS_PER_SECOND = 100;
const PEER = `
  import { OpenAPIBackend } from 'openapi-backend';
  await new OpenAPIBackend({ definition: process.argv[1], quick: true }).init();`;

const folder = scratchFolder('bench-lock');
const lockFile = join(folder, 'tenantgate.lock');

/** User and system time of the children that have ended. */
function childSeconds() {
  const fields = fs.readFileSync('/proc/self/stat', 'utf8').split(') ').at(-1).split(' ');
  return (Number(fields[13]) + Number(fields[14])) / TICKS_PER_SECOND;
}

async function run(command, args) {
  const [started, cpuBefore] = [performance.now(), childSeconds()];
  const child = spawn(command, args, { cwd: ROOT, stdio: ['ignore', 'ignore', 'pipe'] });
  let mib = 0;
  const watch = setInterval(() => {
    try {
      mib = peakMiB(child.pid);
    } catch {
      // It has just ended.
    }
  }, 5);
  const [[status], stderr] = await Promise.all([once(child, 'exit'), text(child.stderr)]);
  clearInterval(watch);
  if (status !== 0) throw new Error(stderr);
  return { seconds: (performance.now() - started) / 1000, cpu: childSeconds() - cpuBefore, mib, stderr };
}

function lock(files) {
  const config = join(folder, 'tenantgate.yaml');
  fs.writeFileSync(config, stringify(configForEach(files)));
  fs.rmSync(lockFile, { force: true });
  return run(join(ROOT, 'build/bin/tenantgate'), ['lock', '--config', config]);
}

async function timed(label, act) {
  const runs = [];
  for (let i = 0; i < RUNS; i++) runs.push(await act());
  const middle = (key, digits) => median(runs.map((outcome) => outcome[key])).toFixed(digits);
  return [label, middle('seconds', 2), middle('cpu', 2), middle('mib', 0)];
}

async function coverage(label, files) {
  const { stderr } = await lock(files);
  const { backends } = JSON.parse(fs.readFileSync(lockFile, 'utf8'));
  const served = Object.values(backends).flatMap(({ tools }) => Object.keys(tools)).length;
  const reasons = [...stderr.matchAll(/^skipped .*?\): ([^(\n]*)/gm)].map(([, reason]) => reason.trim());
  const counts = [...new Set(reasons)].map((reason) => `${reasons.filter((r) => r === reason).length}: ${reason}`);
  return [label, served, reasons.length, counts.join('; ')];
}

try {
  const asYaml = join(folder, 'github.yaml');
  fs.writeFileSync(asYaml, stringify(JSON.parse(fs.readFileSync(GITHUB, 'utf8'))));
  console.log(`${os.availableParallelism()} cores, ${os.cpus()[0].model}, median of ${RUNS}\n`);
  const rows = [["GitHub's API", 'Seconds', 'CPU seconds', 'Peak MiB']];
  for (const [format, file] of [['JSON', GITHUB], ['YAML', asYaml]]) {
    rows.push(await timed(`\`lock\`, ${format}`, () => lock([file])));
    rows.push(await timed(`openapi-backend, ${format}`, () =>
      run(process.execPath, ['--input-type=module', '--eval', PEER, file])));
  }
  printTable(rows);
  const examples = exampleFiles('json');
  printTable([
    ['Descriptions', 'Served', 'Skipped', 'Reasons'],
    await coverage("GitHub's API", [GITHUB]),
    await coverage(`${examples.length} examples`, examples),
  ]);
} finally {
  fs.rmSync(folder, { recursive: true });
}
