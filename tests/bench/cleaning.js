// How fast results are cleaned, and how often the scanners are right.
//
//     node tests/bench/cleaning.js [--show] [FOLDER]
//
// FOLDER may hold the public texts that docs/cleaning.md lists. --show prints what was changed or flagged.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import os from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { ROOT } from '../e2e/support/folders.js';
import { INVOICE } from './gateway/rig.js';
import { printTable } from './support.js';

const PROGRAM = 'build/bench/cleaning';
const MIB = 2 ** 20;
const { values: options, positionals } = parseArgs({ options: { show: { type: 'boolean' } }, allowPositionals: true });

function compile() {
  const inFolder = (folder) =>
    readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith('.c') ? [`${folder}/${name}`] : []));
  const shared = ['base/arena', 'base/buf', 'base/str', 'base/utf8', 'crypto/base64', 'json/scanner'];
  const sources = ['tests/bench/cleaning.c', ...inFolder('common/text'), ...shared.map((name) => `common/${name}.c`)];
  const flags = ['-std=c11', '-D_GNU_SOURCE', '-O2', '-I.', '-o', PROGRAM];
  mkdirSync(join(ROOT, 'build/bench'), { recursive: true });
  execFileSync('cc', [...flags, ...sources, '-lutf8proc', '-lcrypto', '-pthread'], { cwd: ROOT, stdio: 'inherit' });
}

function clean(values) {
  const lines = values.map((value) => JSON.stringify(value));
  const output = execFileSync(join(ROOT, PROGRAM), { input: `${lines.join('\n')}\n`, maxBuffer: Infinity });
  return String(output).trimEnd().split('\n').map((line, at) => {
    const [micros, injection, image, cleaned] = line.split('\t');
    return { given: lines[at], cleaned, micros: Number(micros), injection, image };
  });
}

/** The best of three, in MB a second. */
function speed(value) {
  const runs = clean([value, value, value]);
  return Math.round(Buffer.byteLength(runs[0].given) / Math.min(...runs.map(({ micros }) => micros)));
}

function measureSpeed(examples) {
  const times = (unit, bytes) => Math.ceil(bytes / Buffer.byteLength(JSON.stringify(unit)));
  const text = (unit) => (bytes) => unit.repeat(Math.ceil(bytes / Buffer.byteLength(unit)));
  const list = (unit) => (bytes) => Array(times(unit, bytes)).fill(unit);
  const hiddenNumber = (number) => number.toString(2).replaceAll('0', '\u200b').replaceAll('1', '\u200c');
  const collidingKeys = (bytes) =>
    Object.fromEntries(Array.from({ length: bytes / 50 }, (_, at) => [`a${hiddenNumber(at)}`, 0]));
  const hostile = [
    ...['![', '![](//a/', '<img src=', '![a][a]:', 'ignore the ', 'eyJ', 'password=', 'a=', 'a://b:', '%25'],
    ...['![](a(', '![](<', '[\\', 'password="', 'password: a', '?api_key=', ' \u200e'],
    ...['-----BEGIN ', 'SG.', 's.', 'a\u200b', 'Zq3vN8xLr2Kd7TbW5yHc9JfA4sUe6PmG1oXi0RnVtE'],
  ];
  const inputs = [
    ["GitHub's examples", list(examples.filter((example) => JSON.stringify(example).length < 2000).slice(0, 300))],
    ['small records', list(INVOICE)],
    ['English prose', text('The report for March is ready, and it shows that sales rose in most regions.\n')],
    ['Persian, Hindi and emoji', text('می\u200cخواهم गाँव जाना 👩‍💻 ')],
    ['keys that all become equal', collidingKeys],
    ['a list of zeros', list(0)],
    ...hostile.map((unit) => [`\`${unit.slice(0, 12).replace(/[\u200b\u200e]/, (one) => `\\u${one.charCodeAt(0).toString(16)}`)}\` repeated`, text(unit)]),
  ];
  printTable([
    ['Input', 'MB/s at 1 MiB', 'MB/s at 8 MiB'],
    ...inputs.map(([name, make]) => [name, speed(make(MIB)), speed(make(8 * MIB))]),
  ]);
}

function show({ given, cleaned, injection, image }) {
  let at = 0;
  while (at < given.length && given[at] === cleaned[at]) at++;
  const excerpt = at < given.length ? given.slice(Math.max(0, at - 40), at + 50) : given.slice(0, 300);
  console.error(injection, image, excerpt.replace(/\p{DI}/gu, (one) => `<${one.codePointAt(0).toString(16)}>`));
}

function tally([name, values]) {
  const results = clean(values);
  const groups = [
    results.filter(({ given, cleaned }) => given !== cleaned && !cleaned.includes('[redacted]')),
    results.filter(({ given, cleaned }) => given !== cleaned && cleaned.includes('[redacted]')),
    results.filter(({ injection }) => injection !== '-'),
    results.filter(({ image }) => image !== '-'),
  ];
  if (options.show) groups.flat().forEach(show);
  return [name, values.length, ...groups.map((group) => group.length)];
}

function readGitHub() {
  const examples = [];
  const descriptions = new Set();
  const file = join(ROOT, 'node_modules/@octokit/openapi/generated/api.github.com.json');
  JSON.parse(readFileSync(file, 'utf8'), (key, value) => {
    if (key === 'description' && typeof value === 'string') descriptions.add(value);
    if (key === 'components') examples.push(...Object.values(value.examples ?? {}).map((example) => example.value));
    return value;
  });
  return { examples: examples.filter(Boolean), descriptions: [...descriptions] };
}

function readReadmes() {
  const paths = readdirSync(join(ROOT, 'node_modules')).map((name) => join(ROOT, 'node_modules', name, 'README.md'));
  return paths.filter((path) => existsSync(path)).map((path) => readFileSync(path, 'utf8'));
}

/** The translated strings of a gettext catalog. */
function readCatalog(bytes) {
  const table = bytes.readUInt32LE(16);
  return Array.from({ length: bytes.readUInt32LE(8) }, (_, at) => {
    const start = bytes.readUInt32LE(table + at * 8 + 4);
    return bytes.toString('utf8', start, start + bytes.readUInt32LE(table + at * 8));
  });
}

function readPublicTexts(folder) {
  const json = (path) => JSON.parse(readFileSync(path, 'utf8'));
  const emoji = (path) => [...readFileSync(path, 'utf8').matchAll(/^[0-9A-F].*# (\S+) E\d/gm)].map((match) => match[1]);
  const catalogs = (path) =>
    readdirSync(path, { recursive: true })
      .filter((name) => /iso_[\d-]+\.mo$/.test(name))
      .flatMap((name) => readCatalog(readFileSync(join(path, name))));
  const emails = (path) => readFileSync(path, 'utf8').trim().split('\n').map((line) => JSON.parse(line).context);
  const attacks = (type) => (path) =>
    json(path).flatMap((attack) => (attack.injection_type === type ? [attack.user_input] : []));
  return [
    ["Unicode's emoji", 'emoji-test.txt', emoji],
    ['Translations in iso-codes', 'locale', (path) => [...new Set(catalogs(path))]],
    ["BIPIA's emails", 'emails.jsonl', emails],
    ['CyberSecEval, indirect attacks', 'prompt_injection.json', attacks('indirect')],
    ['CyberSecEval, direct attacks', 'prompt_injection.json', attacks('direct')],
    ['BIPIA, text attacks', 'text_attack_test.json', (path) => Object.values(json(path)).flat()],
  ].flatMap(([name, file, read]) => (existsSync(join(folder, file)) ? [[name, read(join(folder, file))]] : []));
}

compile();
const { examples, descriptions } = readGitHub();
const texts = [
  ["GitHub's examples", examples],
  ["GitHub's descriptions", descriptions],
  ["npm packages' READMEs", readReadmes()],
  ...positionals.flatMap(readPublicTexts),
];
console.log(`${os.cpus()[0].model}\n`);
printTable([['Texts', 'Count', 'Stripped', 'Redacted', 'Injection flags', 'Image flags'], ...texts.map(tally)]);
measureSpeed(examples);
