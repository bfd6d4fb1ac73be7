// Runs `tenantgate tools`, `call`, `login` and `logout`, with a person at the browser.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join, resolve } from 'node:path';
import { Browser } from '../../../deploy/local/client/browser.js';
import { ROOT, scratchFolder } from './folders.js';

const CLI = resolve(process.env.STACK_BIN ?? join(ROOT, 'build/asan/bin'), 'tenantgate');
const LOOPBACK = ['localhost', '127.0.0.1'];

export const newBrowser = () => new Browser((url) => LOOPBACK.includes(url.hostname));

/** Someone's computer: it keeps sign-ins until the test ends. */
export class Computer {
  constructor(t) {
    this.home = scratchFolder('home');
    this.folder = join(this.home, '.local/state/tenantgate');
    t.after(() => fs.rmSync(this.home, { recursive: true }));
  }

  /**
   * Returns {status, stdout, stderr, link}, where `link` is the sign-in URL if one was printed.
   * Options: person (as for Browser.walk) or visit(link) to answer it, input, env.
   */
  async run(args, { person, visit, input = '', env } = {}) {
    const child = spawn(CLI, args, {
      env: { HOME: this.home, BROWSER: '/bin/true', ...env },
      timeout: 60_000,
    });
    const outcome = { stdout: '', stderr: '' };
    const answer = async (link) => {
      assert.ok(person || visit, `asked for a sign-in: ${link}`);
      await (visit ? visit(link) : newBrowser().walk(link, person));
    };
    let visited;
    child.stdin.on('error', () => {}).end(input);
    child.stdout.setEncoding('utf8').on('data', (text) => (outcome.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text) => {
      outcome.stderr += text;
      const link = /^ {2}(http\S+)\n/m.exec(outcome.stderr)?.[1];
      if (!link || visited) return;
      outcome.link = new URL(link);
      visited = answer(outcome.link);
      visited.catch(() => child.kill());
    });
    [outcome.status] = await once(child, 'close');
    await visited;
    assert.doesNotMatch(outcome.stderr, /Sanitizer|runtime error:/);
    return outcome;
  }

  /** A run that must succeed. */
  async ok(args, options) {
    const outcome = await this.run(args, options);
    assert.equal(outcome.status, 0, outcome.stderr);
    return outcome;
  }

  async fails(status, reason, args, options) {
    const outcome = await this.run(args, options);
    assert.equal(outcome.status, status, outcome.stderr);
    assert.match(outcome.stderr, reason);
    return outcome;
  }

  files() {
    const names = fs.existsSync(this.folder) ? fs.readdirSync(this.folder) : [];
    return names.map((name) => join(this.folder, name));
  }

  /** The only sign-in, after any changes to it. */
  saved(changes) {
    assert.equal(this.files().length, 1);
    const login = { ...JSON.parse(fs.readFileSync(this.files()[0], 'utf8')), ...changes };
    if (changes) fs.writeFileSync(this.files()[0], JSON.stringify(login));
    return login;
  }
}
