// Runs @modelcontextprotocol/conformance, and reads the results that it saves.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { parse } from 'yaml';
import { ROOT } from '../e2e/support/folders.js';

const SUITE = join(ROOT, 'node_modules/@modelcontextprotocol/conformance');
const HOOK = JSON.stringify(new URL('node20.js', import.meta.url));
const REGISTER_HOOK = `import { register } from 'node:module'; register(${HOOK});`;
const NODE_OPTIONS = fs.globSync
  ? []
  : ['--import', `data:text/javascript,${encodeURIComponent(REGISTER_HOOK)}`];

/** A result's folder is named for its command, its scenario and the time. */
const RESULT_FOLDER = /^(?:authorization-)?server-(.+)-\d{4}-\d\d-\d\dT/;

/** The names of the server scenarios that a revision scores. */
export const scoredScenarios = (revision) =>
  parse(fs.readFileSync(join(SUITE, `requirements/${revision}.yaml`), 'utf8')).server;

function readResults(folder) {
  const results = new Map();
  for (const name of fs.readdirSync(folder)) {
    const file = join(folder, name, 'checks.json');
    if (fs.existsSync(file))
      results.set(RESULT_FOLDER.exec(name)[1], JSON.parse(fs.readFileSync(file, 'utf8')));
  }
  return results;
}

/**
 * Returns a Map of each scenario's checks, and leaves them in `folder` beside the suite's output.
 * `onLine` sees that output as it comes, and ends the run if it throws.
 */
export async function runSuite(folder, args, onLine) {
  fs.mkdirSync(folder, { recursive: true });
  const log = fs.openSync(join(folder, 'output.log'), 'a');
  const command = [...NODE_OPTIONS, join(SUITE, 'dist/index.js'), ...args, '--output-dir', folder];
  const suite = spawn(process.execPath, command, { stdio: ['ignore', 'pipe', log] });
  const closed = once(suite, 'close');
  try {
    for await (const line of createInterface(suite.stdout)) {
      fs.writeSync(log, `${line}\n`);
      await onLine?.(line);
    }
    await closed;
  } finally {
    suite.kill();
    fs.closeSync(log);
  }
  return readResults(folder);
}
