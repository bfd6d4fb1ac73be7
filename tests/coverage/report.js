// Reports on the counts in build/coverage, which add up over any number of runs.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname } from 'node:path';
import { ROOT } from '../e2e/support/folders.js';
import { isAuthCode, refusalsIn } from './refusals.js';

const OUT = 'build/coverage';
const PRODUCT = ['cli', 'common', 'services'];

function measure() {
  mkdirSync(`${OUT}/html`, { recursive: true });
  const outputs = ['--json', `${OUT}/counts.json`, '--html-details', `${OUT}/html/index.html`];
  const objects = PRODUCT.map((folder) => `${OUT}/obj/${folder}`);
  const options = ['--root', '.', '-j', String(availableParallelism()), '--no-html-details-syntax-highlighting'];
  execFileSync('gcovr', [...options, ...outputs, ...objects], { stdio: 'inherit' });
  const { files } = JSON.parse(readFileSync(`${OUT}/counts.json`, 'utf8'));
  return files.map(({ file, lines }) => ({ path: file, lines: lines.filter((line) => !line['gcovr/noncode']) }));
}

/** Rounded down, so that 100% means all. */
function share(items) {
  const run = items.filter((item) => item.count > 0).length;
  const percent = items.length > 0 ? Math.floor((1000 * run) / items.length) / 10 : 100;
  return `${percent.toFixed(1)}%`.padStart(9) + ` of ${items.length}`.padEnd(9);
}

function printRow(name, files) {
  const lines = files.flatMap((file) => file.lines);
  console.log(name.padEnd(30) + share(lines) + share(lines.flatMap((line) => line.branches)));
}

function printFolders(files) {
  console.log(`${'Folder'.padEnd(34)}${'Lines'.padEnd(15)}Branches`);
  for (const folder of [...new Set(files.map((file) => dirname(file.path)))].sort()) {
    printRow(folder, files.filter((file) => dirname(file.path) === folder));
  }
  printRow('the auth code', files.filter((file) => isAuthCode(file.path)));
  printRow('all', files);
}

function refusalsOf({ path, lines }) {
  const source = readFileSync(path, 'utf8');
  const place = (line) => `${path}:${line}: ${source.split('\n')[line - 1].trim()}`;
  return refusalsIn(source, lines).map((refusal) => ({ ...refusal, place: place(refusal.line) }));
}

function printUnreached(title, refusals) {
  const unreached = refusals.filter((refusal) => !refusal.wasReached);
  console.log(`\n${title} that no test reached: ${unreached.length} of ${refusals.length}`);
  for (const { place } of unreached) console.log(`  ${place}`);
}

process.chdir(ROOT);
const files = measure();
const refusals = files.filter((file) => isAuthCode(file.path)).flatMap(refusalsOf);

printFolders(files);
printUnreached('Out-of-memory returns in the auth code', refusals.filter((one) => one.isOutOfMemory));
printUnreached('Refusals in the auth code', refusals.filter((one) => !one.isOutOfMemory));
console.log(`\nEach line is in ${OUT}/html/index.html`);
