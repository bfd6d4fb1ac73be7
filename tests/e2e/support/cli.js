// Runs the CLI or a service by itself, with no stack and only the variables that a test gives.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { parse, stringify } from 'yaml';
import { ROOT, scratchFolder } from './folders.js';

export const BIN = resolve(process.env.STACK_BIN ?? join(ROOT, 'build/asan/bin'));

/** Returns {status, stdout, stderr}. Options: cwd, env. */
export async function runProgram(name, args, { cwd, env = {} } = {}) {
  const outcome = await new Promise((done, fail) => {
    execFile(join(BIN, name), args, { cwd, env, timeout: 60_000 }, (error, stdout, stderr) => {
      if (error && typeof error.code !== 'number') fail(error);
      else done({ status: error?.code ?? 0, stdout, stderr });
    });
  });
  assert.doesNotMatch(outcome.stderr, /Sanitizer|runtime error:/);
  return outcome;
}

export const tenantgate = (args, options) => runProgram('tenantgate', args, options);

/** What `tenantgate keys` prints, as an object. */
export async function newSecrets(ownerUrl) {
  const env = { TENANTGATE_DATABASE_URL: ownerUrl };
  const { status, stdout, stderr } = await tenantgate(['keys'], { env });
  assert.equal(status, 0, stderr);
  return Object.fromEntries(stdout.trimEnd().split('\n').map((line) => line.split(/=(.*)/)));
}

export const CONFIG = `version: 1
name: Example
public_url: {env: PUBLIC_URL}
user_sources:
  main:
    issuer: {env: ISSUER}
    client_id: sign-in
    client_secret: {env: SIGN_IN_SECRET}
backends:
  api:
    openapi: api.yaml
    url: {env: API_URL}
    auth: none
endpoints:
  default:
    user_source: main
    tools: [api/*]
`;

/** CONFIG as an object, with other settings for its backend and another list of tools. */
export function configWith(backend = {}, tools = ['api/*']) {
  const config = parse(CONFIG);
  Object.assign(config.backends.api, backend);
  config.endpoints.default.tools = tools;
  return config;
}

export const WITH_PROVIDER = {
  ...configWith({ auth: { provider: 'api' } }),
  providers: { api: { ...parse(CONFIG).user_sources.main, scopes: ['openid'] } },
};

export const openapi = (paths, rest) => ({ openapi: '3.1.0', paths, ...rest });

/** A folder with a config and OpenAPI files, which goes when the test ends. */
export class Project {
  constructor(t, files) {
    this.dir = scratchFolder('project');
    t.after(() => fs.rmSync(this.dir, { recursive: true }));
    this.write({ 'tenantgate.yaml': CONFIG, ...files });
  }

  /** What is not text or bytes is written as YAML. */
  write(files) {
    for (const [name, value] of Object.entries(files)) {
      const isRaw = typeof value === 'string' || Buffer.isBuffer(value);
      fs.mkdirSync(dirname(join(this.dir, name)), { recursive: true });
      fs.writeFileSync(join(this.dir, name), isRaw ? value : stringify(value));
    }
  }

  read(name = 'tenantgate.lock') {
    return fs.readFileSync(join(this.dir, name), 'utf8');
  }

  tryLock(args = [], env = {}) {
    return tenantgate(['lock', ...args], { cwd: this.dir, env });
  }

  /** A run that must succeed. Adds the lock's `text`, `json` and the backend api's `tools`. */
  async lock(env) {
    const outcome = await this.tryLock([], env);
    assert.equal(outcome.status, 0, outcome.stderr);
    const text = this.read();
    const json = JSON.parse(text);
    return { ...outcome, text, json, tools: json.backends.api?.tools };
  }
}
