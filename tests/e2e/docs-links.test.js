// Every relative link in the manual leads to a file, and every anchor to a heading, as on GitHub.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { test } from 'node:test';
import { ROOT, scratchFolder } from './support/folders.js';

const FENCED = /^[ \t]*(`{3,}|~{3,}).*?^[ \t]*\1[ \t]*$/gms;
const COMMENT = /<!--.*?-->/gs;
const CODE_SPAN = /(`+)(?:.|\n(?!\n))+?\1/g;
const LINKS = [
  /\]\(\s*(?:<([^>]*)>|((?:[^\s()]|\([^\s()]*\))*))/g,
  /^ {0,3}\[[^\]^]+\]:\s*(?:<([^>]*)>|(\S+))/gm,
  /<(?:a|img)\s[^>]*?\b(?:href|src)=(?:"([^"]*)"|'([^']*)')/g,
];
const IS_OUTSIDE = /^(\.\.|build|node_modules)(\/|$)/;
const IS_ABSOLUTE = /^([a-z][a-z0-9+.-]*:|\/\/)/i;

/** Keeps the line breaks, so that a line's number stays right. */
const without = (pattern, text) => text.replace(pattern, (found) => found.replace(/[^\n]/g, ' '));

const proseOf = (file) => without(COMMENT, without(FENCED, fs.readFileSync(file, 'utf8')));

function anchorsIn(file) {
  const prose = proseOf(file);
  const anchors = new Set([...prose.matchAll(/<a (?:id|name)="([^"]+)"/g)].map(([, id]) => id));
  for (const [, heading] of prose.matchAll(/^#{1,6} +(.*?)(?: +#+)? *$/gm)) {
    const words = heading.replace(/\]\([^)]*\)/g, '').toLowerCase();
    const slug = words.replace(/[^\p{L}\p{N} _-]/gu, '').replaceAll(' ', '-');
    let anchor = slug;
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${slug}-${repeat}`;
    anchors.add(anchor);
  }
  return anchors;
}

function relativeLinksIn(file) {
  const text = without(CODE_SPAN, proseOf(file));
  return LINKS.flatMap((pattern) => [...text.matchAll(pattern)])
    .map(({ 1: one, 2: other, index }) => ({
      target: one ?? other,
      line: text.slice(0, index).split('\n').length,
    }))
    .filter(({ target }) => !IS_ABSOLUTE.test(target));
}

function faultOf(root, file, target) {
  const [path, anchor] = target.split('#').map(decodeURIComponent);
  const linked = path ? join(path.startsWith('/') ? root : dirname(file), path) : file;
  if (!target) return 'empty';
  if (IS_OUTSIDE.test(relative(root, linked))) return 'not in the repository';
  if (!fs.existsSync(linked)) return 'no such file';
  if (anchor && linked.endsWith('.md') && !anchorsIn(linked).has(anchor)) return 'no such heading';
}

const brokenLinks = (root, page) =>
  relativeLinksIn(join(root, page)).flatMap(({ target, line }) => {
    const fault = faultOf(root, join(root, page), target);
    return fault ? `${page}:${line}: ${target}: ${fault}` : [];
  });

test('the check tells good links from broken ones', (t) => {
  const root = scratchFolder('links');
  t.after(() => fs.rmSync(root, { recursive: true }));
  const lines = [
    '# The `lock_file`, and “why”',
    '## Again',
    '## Again',
    '```sh\n# In code [a](gone.md)\n```',
    '[a](#the-lock_file-and-why) [b](a.md#again-1 "t") [c](https://example.com) `[d](gone.md)`',
    '[a](gone.md) ![b](gone.png) [`c`\nd](#again-2) [e](/a.md#in-code-agonemd) [f](../a.md) [g]()',
    '[label]: A.md',
    '<img alt="" src="gone.svg">',
  ];
  fs.writeFileSync(join(root, 'a.md'), lines.join('\n'));
  assert.deepEqual(brokenLinks(root, 'a.md'), [
    'a.md:8: gone.md: no such file',
    'a.md:8: gone.png: no such file',
    'a.md:9: #again-2: no such heading',
    'a.md:9: /a.md#in-code-agonemd: no such heading',
    'a.md:9: ../a.md: not in the repository',
    'a.md:9: : empty',
    'a.md:10: A.md: no such file',
    'a.md:11: gone.svg: no such file',
  ]);
});

test('no link in the manual is broken', () => {
  const docs = fs.readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));
  const pages = ['README.md', 'CONTRIBUTING.md', 'SECURITY.md', ...docs.map((n) => `docs/${n}`)];
  assert.ok(relativeLinksIn(join(ROOT, 'README.md')).length > 0);
  assert.deepEqual(
    pages.flatMap((page) => brokenLinks(ROOT, page)),
    [],
  );
});
