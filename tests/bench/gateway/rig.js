// The one stack, in one configuration, that every part of the benchmark measures.
import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { McpCaller, MODERN } from '../../e2e/support/mcp.js';
import { signIn } from '../../e2e/support/oauth.js';
import { SERVICES } from '../../e2e/support/stack.js';
import { inParallel, onStack } from '../support.js';
import { httpRequest } from './load.js';
import { startNginx } from './nginx.js';

export const LEGACY = '2025-11-25';
export const CONNECTIONS = 32;

/** Smaller values are for trying things out. Published figures use the defaults. */
export const USERS = Number(process.env.BENCH_USERS ?? 1000);
export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);
export const SECONDS = Number(process.env.BENCH_SECONDS ?? 3);

export const INVOICE = {
  number: 'INV-2026-0042',
  state: 'open',
  customer: { id: 'cus_1842', name: 'Example Bakery Ltd', country: 'GB' },
  total: 1249.5,
  currency: 'GBP',
  due: '2026-11-30',
  note: 'Annual plan for twelve seats, payable within thirty days.',
};

export const ID_SCHEMA = { type: 'integer', minimum: 0 };

/** An OpenAPI file in which each tool is a GET of its path, with the argument `id` after it. */
export function writeOpenApi(stack, name, pathsByTool) {
  const operation = (operationId) => ({
    operationId,
    description: `Returns one record of ${operationId}, by its id, with its customer and its total.`,
    parameters: [{ name: 'id', in: 'path', required: true, schema: ID_SCHEMA }],
    responses: { 200: { description: 'The record.' } },
  });
  const paths = Object.entries(pathsByTool).map(([tool, path]) => [`${path}/{id}`, { get: operation(tool) }]);
  const file = join(stack.dir, `${name}.openapi.json`);
  const info = { title: name, version: '1' };
  writeFileSync(file, JSON.stringify({ openapi: '3.1.0', info, paths: Object.fromEntries(paths) }));
  return file;
}

let lastId = 0;

/** Returns a function of a token. Each request has a new `id`, or it would count as a loop. */
export function mcpRequests({ revision = MODERN, path = '/mcp', method = 'tools/call', tool }) {
  const params = tool ? { name: tool, arguments: { id: '<id>' } } : {};
  const message = JSON.stringify(new McpCaller('', { revision }).message(method, params));
  const headers = {
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    'mcp-protocol-version': revision,
    ...(revision === MODERN && { 'mcp-method': method, ...(tool && { 'mcp-name': tool }) }),
  };
  return (token, more) =>
    httpRequest(path, { ...headers, ...more, authorization: `Bearer ${token}` }, message.replace('"<id>"', ++lastId));
}

export async function signInMany(stack, count, options) {
  const tokens = [];
  await inParallel(count, 8, async (n) => {
    tokens[n] = (await signIn(stack, `user-${n}`, options)).tokens.access_token;
  });
  return tokens;
}

/** Each part may add backends, endpoints, and locations of the static backend. */
async function configure(rig, parts) {
  const additions = await Promise.all(parts.map((part) => part.prepare?.(rig) ?? {}));
  const merged = (key) => Object.assign({}, ...additions.map((one) => one[key]));
  const http = `server {
    listen 127.0.0.1:${rig.backendPort} backlog=4096;
    location / { return 404; }
    location /invoices/ { return 200 '${JSON.stringify(INVOICE)}'; }
    ${additions.map((one) => one.locations ?? '').join('\n')}
  }`;
  rig.own(await startNginx(join(rig.stack.dir, 'backend'), rig.backendPort, http));
  const { default: main, ...endpoints } = merged('endpoints');
  return {
    backends: { app: rig.backend('app', { get_invoice: '/invoices' }), ...merged('backends') },
    endpoints: { default: { tools: ['app/*', ...(main?.tools ?? [])] }, ...endpoints },
    rate_limits: [{ per: 'user', calls: 1000000, seconds: 60 }],
    lifetimes: { access_token_seconds: 3600 },
  };
}

/**
 * Calls `measure` with the rig. Every part prepares it, whichever of them will run, so that the
 * configuration is always the same.
 */
export async function onRig(parts, measure) {
  const children = [];
  const rig = {
    own: (child) => (children.push(child), child),
    /** An entry for `backends`: tools of the static backend, called with the user's own token. */
    backend: (name, pathsByTool) => ({
      openapi: writeOpenApi(rig.stack, name, pathsByTool),
      url: `http://127.0.0.1:${rig.backendPort}`,
      auth: { provider: 'reports' },
    }),
    /** The users' tokens for the default endpoint. They sign in when first asked for. */
    tokens: () => (rig.signedIn ??= signInMany(rig.stack, USERS)),
    pids: (...names) => names.map((name) => rig.stack.pid(name)),
    allPids: () => rig.pids(...SERVICES, 'postgres', 'redis'),
  };
  const overlay = (stack) => configure(Object.assign(rig, { stack, backendPort: stack.sparePort() }), parts);
  try {
    await onStack({ overlay, keepsDefaults: true }, async (stack) => {
      rig.port = Number(new URL(stack.address('gateway', 'public')).port);
      await measure(rig);
      // It is most of a gigabyte by now, which is more than closing the stack can read.
      truncateSync(join(stack.dir, 'log/gateway.log'));
    });
  } finally {
    for (const child of children) child.kill();
  }
}
