// One tool call by signed-in users, beside the SDK and nginx, in interleaved rounds.
import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { eventually } from '../../e2e/support/eventually.js';
import { ROOT } from '../../e2e/support/folders.js';
import { McpCaller, MODERN } from '../../e2e/support/mcp.js';
import { median, printTable } from '../support.js';
import { httpRequest, runLoad } from './load.js';
import { cpuUs, pssMB, sum } from './meter.js';
import { plainProxy, startNginx } from './nginx.js';
import { CONNECTIONS, ID_SCHEMA, INVOICE, LEGACY, mcpRequests, ROUNDS, SECONDS, USERS } from './rig.js';

const REVISIONS = [MODERN, LEGACY];

function calling(revision, tokens) {
  const request = mcpRequests({ revision, tool: 'get_invoice' });
  return (n) => request(tokens[n % tokens.length]);
}

const getting = (tokens) => (n) =>
  httpRequest(`/invoices/${n}`, { authorization: `Bearer ${tokens[n % tokens.length]}` });

async function callingInSessions(port, tokens) {
  const request = mcpRequests({ revision: LEGACY, path: '/sessions', tool: 'get_invoice' });
  const headers = [];
  for (const token of tokens) {
    const mcp = new McpCaller(`http://127.0.0.1:${port}/sessions`, { token, revision: LEGACY });
    await mcp.initialize();
    headers.push({ 'mcp-session-id': mcp.sessionId });
  }
  return (n) => request(tokens[n % tokens.length], headers[n % tokens.length]);
}

async function sdkContenders(rig) {
  const { publicKey, privateKey } = await generateKeyPair('RS256');
  const sign = (_, n) =>
    new SignJWT({ sub: `user-${n}`, aud: 'peer' })
      .setProtectedHeader({ alg: 'RS256' })
      .setExpirationTime('1h')
      .sign(privateKey);
  const tokens = await Promise.all(Array.from({ length: USERS }, sign));
  const port = rig.stack.sparePort();
  const schema = { type: 'object', properties: { id: ID_SCHEMA }, required: ['id'] };
  const settings = { port, backendPort: rig.backendPort, jwk: await exportJWK(publicKey), schema };
  const child = rig.own(fork(new URL('sdk-server.js', import.meta.url), [JSON.stringify(settings)]));
  await once(child, 'message');
  const contender = (name, request) => ({ name: `SDK, ${name}`, port, pid: child.pid, request });
  return [
    ...REVISIONS.map((revision) => contender(revision, calling(revision, tokens))),
    contender(`${LEGACY}, with sessions`, await callingInSessions(port, tokens)),
  ];
}

async function nginxContender(rig, tokens) {
  const port = rig.stack.sparePort();
  const http = plainProxy(port, rig.backendPort);
  const { pid } = rig.own(await startNginx(join(rig.stack.dir, 'proxy'), port, http));
  return { name: 'nginx', port, pid, request: getting(tokens) };
}

async function floorContender(rig, tokens) {
  const port = rig.stack.sparePort();
  const args = [port, `http://127.0.0.1:${rig.backendPort}`];
  const { pid } = rig.own(spawn(join(ROOT, 'build/bin/bench-floor'), args, { stdio: 'inherit' }));
  await eventually(() => fetch(`http://127.0.0.1:${port}/`).catch(() => false));
  return { name: 'civetweb and libcurl alone', port, pid, request: getting(tokens) };
}

const gatewayContender = (rig, tokens, revision) => ({
  ...{ name: `Tenantgate, ${revision}`, port: rig.port, pid: rig.stack.pid('gateway') },
  request: calling(revision, tokens),
  allPids: rig.allPids(),
});

/** Audit rows are stored a moment after their calls, and that work must be counted too. */
export async function auditIsStored(rig) {
  const metrics = async () => (await fetch(`${rig.stack.address('gateway', 'ops')}/metrics`)).text();
  await eventually(async () => /^tenantgate_audit_buffer_bytes 0$/m.test(await metrics()));
}

export async function round(rig, { port, request, pid, allPids = [pid] }, options) {
  const spent = () => [cpuUs(pid), cpuUs(...allPids), cpuUs(rig.stack.pid('postgres'))];
  const before = spent();
  const load = await runLoad({ port, request, expected: INVOICE.number, connections: CONNECTIONS, ...options });
  const memory = pssMB(pid);
  await auditIsStored(rig);
  const [ownUs, allUs, postgresUs] = spent().map((us, i) => (us - before[i]) / load.calls);
  return { ...load, memory, bytesEach: load.bytes / load.calls, ownUs, allUs, postgresUs };
}

/** For each contender, the median of each figure over the rounds, the most memory, and all its calls. */
export async function interleave(rig, contenders, options) {
  const rounds = contenders.map(() => []);
  for (let n = 0; n < ROUNDS; n++)
    for (const [i, contender] of contenders.entries())
      rounds[i].push(await round(rig, contender, { ...options, ...contender.load }));
  return rounds.map((results) => ({
    ...Object.fromEntries(Object.keys(results[0]).map((key) => [key, median(results.map((r) => r[key]))])),
    memory: Math.max(...results.map(({ memory }) => memory)),
    calls: sum(results.map(({ calls }) => calls)),
  }));
}

/** Postgres leaves work for later, such as vacuuming. So all that it does counts, in anyone's round. */
async function interleaveWithAllOfPostgres(rig, contenders) {
  const before = cpuUs(rig.stack.pid('postgres'));
  const results = await interleave(rig, contenders, { seconds: SECONDS });
  const ours = results.filter((_, i) => contenders[i].allPids);
  const postgresUs = (cpuUs(rig.stack.pid('postgres')) - before) / sum(ours.map(({ calls }) => calls));
  for (const result of ours) result.allUs += postgresUs - result.postgresUs;
  return results;
}

export async function countAudited(rig) {
  const sql = "SELECT count(*)::int FROM gateway.audit_events WHERE action = 'tool.call' AND outcome = 'OK'";
  return (await rig.stack.sql(sql))[0].count;
}

/** Fills the caches and lets V8 compile. It also shows that every call is being audited. */
async function warmUp(rig, contenders) {
  const before = await countAudited(rig);
  let ours = 0;
  for (const contender of contenders) {
    const { calls } = await round(rig, contender, { calls: 10 * USERS });
    if (contender.allPids) ours += calls;
  }
  const audited = (await countAudited(rig)) - before;
  if (audited !== ours) throw new Error(`${audited} of ${ours} calls were audited`);
}

async function addedLatency(rig, tokens, gateway) {
  const direct = { port: rig.backendPort, pid: process.pid, request: getting(tokens) };
  const [without, through] = await interleave(rig, [direct, gateway], { connections: 1, seconds: SECONDS / 3 });
  printTable([
    ['One connection', 'p50, ms', 'p99, ms'],
    ['straight to the backend', without.p50.toFixed(3), without.p99.toFixed(3)],
    ['through the gateway', through.p50.toFixed(3), through.p99.toFixed(3)],
  ]);
  return through.p50 - without.p50;
}

export async function measure(rig) {
  const tokens = await rig.tokens();
  const gateways = REVISIONS.map((revision) => gatewayContender(rig, tokens, revision));
  const relays = [await nginxContender(rig, tokens), await floorContender(rig, tokens)];
  const contenders = [...gateways, ...(await sdkContenders(rig)), ...relays];
  await warmUp(rig, contenders);
  const results = await interleaveWithAllOfPostgres(rig, contenders);
  printTable([
    [`${CONNECTIONS} connections`, 'Calls/s', 'p50, ms', 'p99, ms', 'PSS, MB', 'CPU per call, µs', 'With all behind it'],
    ...results.map((r, i) => [
      ...[contenders[i].name, r.perSecond.toFixed(0), r.p50.toFixed(2), r.p99.toFixed(2), r.memory.toFixed(0)],
      ...[r.ownUs.toFixed(0), contenders[i].allPids ? r.allUs.toFixed(0) : ''],
    ]),
  ]);

  const [modern, legacy, sdkModern, sdkLegacy, sdkSessions, nginx] = results;
  const worst = (key) => Math.max(modern[key], legacy[key]);
  rig.sdkUs = { [MODERN]: sdkModern.ownUs, [LEGACY]: sdkLegacy.ownUs };
  return [
    { what: `all CPU per call, ${MODERN}`, unit: "× the SDK's", value: modern.allUs / sdkModern.ownUs, below: 1 / 5 },
    { what: `all CPU per call, ${LEGACY}`, unit: "× the SDK's", value: legacy.allUs / sdkLegacy.ownUs, below: 1 / 4 },
    { what: 'the same, if the SDK keeps sessions', unit: "× the SDK's", value: legacy.allUs / sdkSessions.ownUs, below: 1 / 4 },
    { what: "the gateway's CPU per call", unit: "× nginx's", value: worst('ownUs') / nginx.ownUs, below: 4 },
    { what: 'added at p50 on one connection', unit: 'ms', value: await addedLatency(rig, tokens, gateways[0]), below: 0.25 },
    { what: `the gateway at ${CONNECTIONS} connections`, unit: 'MB', value: worst('memory'), below: 50 },
  ];
}
