// One replica that holds many slow calls or open streams, and is then given more than it can hold.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../e2e/support/eventually.js';
import { McpCaller, MODERN } from '../../e2e/support/mcp.js';
import { inParallel, peakMiB, percentile, printTable, secondsFor } from '../support.js';
import { Connection, httpRequest } from './load.js';
import { cpuUs, pssMB } from './meter.js';
import { INVOICE, LEGACY, mcpRequests, signInMany, USERS } from './rig.js';

const CALLS = 1000;
const STREAMS = 500;
const FLOOD = 3000;
const LARGE_REPLIES = 500;
const CHART_LIMIT_MIB = 2048;
const DELAY_MS = 2000;
const WAVES = 5;
const IDLE_SECONDS = 5;
const SETTLING_MS = 6000; // The services trim their heaps every 5 s.
const PROBE_TIMEOUT_MS = 2000; // The chart's, for readiness.
const SLOW_DATA = 'SLOW-2026-0007';

const slowCall = mcpRequests({ tool: 'get_slowly' });
const fastCall = mcpRequests({ tool: 'get_invoice' });
const hasData = ({ status, body }, data) => status === 200 && body.includes(data);
const countFailed = (probes) => probes.filter(({ status, ms }) => status !== 200 || ms > PROBE_TIMEOUT_MS).length;
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)));
const gatewayMB = (rig) => pssMB(...rig.pids('gateway'));

export async function prepare(rig) {
  const settings = { delayMs: DELAY_MS, reply: JSON.stringify({ ...INVOICE, number: SLOW_DATA }) };
  const child = rig.own(fork(new URL('slow-server.js', import.meta.url), [JSON.stringify(settings)]));
  const [{ api, mcp }] = await once(child, 'message');
  rig.askSlowServer = async (...order) => (child.send(order), (await once(child, 'message'))[0][0]);
  return {
    backends: {
      slow: { ...rig.backend('slow', { get_slowly: '/slow', get_bulk: '/bulk' }), url: api },
      notes: { mcp, prefix: 'notes_', auth: 'none', tools: { '*': { risk: 'read' } } },
    },
    endpoints: {
      default: { tools: ['slow/*'] },
      notes: { user_source: 'main', tools: ['notes/*'], resources: ['notes/note:///*'] },
    },
  };
}

/** Sends one request on a connection of its own. */
async function sendAlone(port, request) {
  const connection = new Connection(port);
  const started = performance.now();
  const reply = await connection.send(request);
  connection.close();
  return { ...reply, ms: performance.now() - started };
}

/** Runs `step` again and again, with pauses, until `isOver()`. Returns its results. */
async function repeat(pauseMs, isOver, step) {
  const results = [];
  while (!isOver()) results.push(await step(results.length)), await sleep(pauseMs);
  return results;
}

function probe(rig, isOver) {
  const port = Number(new URL(rig.stack.address('gateway', 'ops')).port);
  return repeat(50, isOver, (n) => sendAlone(port, httpRequest(n % 2 ? '/healthz' : '/readyz')));
}

/** While `load` runs: a fast tool, the probes, and the gateway's most memory. */
async function observe(rig, load) {
  const tokens = await rig.tokens();
  const connection = new Connection(rig.port);
  let hasEnded = false;
  const isOver = () => hasEnded;
  const callFast = (n) =>
    secondsFor(async () => {
      const reply = await connection.send(fastCall(tokens[n % tokens.length]));
      assert.ok(hasData(reply, INVOICE.number), `the fast tool failed: ${reply.status} ${reply.body}`);
    });
  const [fast, probes, memory] = await Promise.all([
    repeat(5, isOver, callFast),
    probe(rig, isOver),
    repeat(500, isOver, () => gatewayMB(rig)),
    load().finally(() => (hasEnded = true)),
  ]);
  connection.close();
  return {
    ...{ memory: Math.max(...memory), p50: percentile(fast, 0.5) * 1000, p99: percentile(fast, 0.99) * 1000 },
    ...{ slowest: Math.max(...fast) * 1000, probes: probes.length, failedProbes: countFailed(probes) },
  };
}

/** Callers arrive over the backend's delay, and each calls again as soon as it has its answer. */
async function slowCalls(rig) {
  const tokens = await rig.tokens();
  async function caller(n) {
    const connection = new Connection(rig.port);
    await sleep((n * DELAY_MS) / CALLS);
    for (let wave = 0; wave < WAVES; wave++) {
      const reply = await connection.send(slowCall(tokens[n % tokens.length]));
      assert.ok(hasData(reply, SLOW_DATA), `a slow call failed: ${reply.status} ${reply.body}`);
    }
    connection.close();
  }
  await rig.askSlowServer('gather', CALLS);
  const seen = await observe(rig, () => times(CALLS, caller));
  assert.equal(await rig.askSlowServer('takeMostWaiting'), CALLS, 'calls at the backend at once');
  return { name: `${CALLS} slow calls`, ...seen };
}

/** Opens a stream that follows one resource, and returns {socket, text}. */
async function openStream(rig, revision, token, uri) {
  const path = '/mcp/notes';
  const mcp = new McpCaller(`http://127.0.0.1:${rig.port}${path}`, { token, revision });
  const headers = { authorization: `Bearer ${token}`, accept: 'text/event-stream', 'mcp-protocol-version': revision };
  let body;
  if (revision === MODERN) {
    body = JSON.stringify(mcp.message('subscriptions/listen', { notifications: { resourceSubscriptions: [uri] } }));
    Object.assign(headers, { 'content-type': 'application/json', 'mcp-method': 'subscriptions/listen' });
  } else {
    await mcp.initialize();
    await mcp.result('resources/subscribe', { uri });
    headers['mcp-session-id'] = mcp.sessionId;
  }
  const stream = { socket: connect(rig.port, '127.0.0.1'), text: '' };
  stream.socket.on('data', (bytes) => (stream.text += bytes)).write(httpRequest(path, headers, body));
  await once(stream.socket, 'data');
  assert.match(stream.text, /^HTTP\/1.1 200/);
  return stream;
}

async function openStreams(rig, revision, tokens) {
  const listeners = () => rig.askSlowServer('listeners');
  const before = await listeners();
  const streams = [];
  await inParallel(STREAMS, 16, async (n) => {
    streams[n] = await openStream(rig, revision, tokens[n % tokens.length], `notes+note:///${n}`);
  });
  assert.equal((await listeners()) - before, STREAMS, 'streams at the upstream');

  const used = () => [cpuUs(...rig.pids('gateway')), cpuUs(...rig.allPids())];
  const usedBefore = used();
  await sleep(IDLE_SECONDS * 1000);
  const cores = used().map((us, i) => (us - usedBefore[i]) / IDLE_SECONDS / 1e6);

  const seen = await observe(rig, async () => {
    for (let n = 0; n < STREAMS; n++) await rig.askSlowServer('update', `note:///${n}`), await sleep(5);
    await eventually(() => streams.every(({ text }, n) => text.includes(`"notes+note:///${n}"`)));
  });
  for (const { socket } of streams) socket.destroy();
  await eventually(async () => (await listeners()) === before);
  return { name: `${STREAMS} streams, ${revision}`, ...seen, cores };
}

/** Each caller sends one slow call, all at once. None may be left without an answer. */
async function flood(rig, name, tokenOf) {
  let hasEnded = false;
  const [probes, replies] = await Promise.all([
    probe(rig, () => hasEnded),
    times(FLOOD, (n) => sendAlone(rig.port, slowCall(tokenOf(n)))).finally(() => (hasEnded = true)),
  ]);
  const served = replies.filter((reply) => hasData(reply, SLOW_DATA));
  const shed = replies.filter(({ status, head, body }) => status === 503 && head.includes('retry-after: ') && body.includes('"jsonrpc"'));
  const capped = replies.filter((reply) => hasData(reply, 'TOO_MANY_AT_ONCE') || hasData(reply, 'has its share'));
  return {
    ...{ name, served: served.length, shed: shed.length, capped: capped.length },
    other: FLOOD - served.length - shed.length - capped.length,
    refusalMs: percentile([...shed, ...capped].map(({ ms }) => ms), 0.99),
    mostWaiting: await rig.askSlowServer('takeMostWaiting'),
    failedProbes: countFailed(probes),
  };
}

/** Replies of 1 MiB that all come at once. Returns the most memory that the gateway ever had. */
async function largeReplies(rig, tokens) {
  const request = mcpRequests({ tool: 'get_bulk' });
  const served = await times(LARGE_REPLIES, async (n) => {
    const reply = await sendAlone(rig.port, request(tokens[n % tokens.length]));
    assert.ok(reply.status === 503 || hasData(reply, SLOW_DATA), `${reply.status} ${reply.body.subarray(0, 500)}`);
    return reply.status === 200;
  });
  const peak = peakMiB(rig.stack.pid('gateway'));
  printTable([
    [`${LARGE_REPLIES} replies of 1 MiB at once`, 'Served', 'Peak resident, MiB'],
    ['', served.filter(Boolean).length, peak.toFixed(0)],
  ]);
  return peak;
}

function print(holds, floods, memory) {
  const percent = (cores) => cores?.map((share) => (share * 100).toFixed(0)).join(', ') ?? '';
  printTable([
    ['One replica with', 'PSS, MB', 'Fast tool p50, ms', 'p99, ms', 'Slowest, ms', 'Probes answered', 'Idle, % of a core: gateway, all'],
    ...holds.map((one) => [
      ...[one.name, one.memory.toFixed(0), one.p50.toFixed(2), one.p99.toFixed(2), one.slowest.toFixed(0)],
      ...[`${one.probes - one.failedProbes} of ${one.probes}`, percent(one.cores)],
    ]),
  ]);
  printTable([
    [`${FLOOD} slow calls at once`, 'Served', 'Most at the backend', '503', "Over the user's share", 'Other', 'Refusal p99, ms'],
    ...floods.map((one) => [one.name, one.served, one.mostWaiting, one.shed, one.capped, one.other, one.refusalMs.toFixed(0)]),
  ]);
  printTable([['The gateway', 'before', 'afterwards'], ['PSS, MB', ...memory.map((size) => size.toFixed(0))]]);
}

/** Empties the caches and heaps of what came before, and has every user call once. */
async function startAfresh(rig, tokens) {
  await rig.stack.restart('gateway');
  await inParallel(tokens.length, 8, (n) => sendAlone(rig.port, fastCall(tokens[n])));
}

export async function measure(rig) {
  const tokens = await rig.tokens();
  const listenerTokens = await signInMany(rig.stack, Math.min(USERS, STREAMS), { endpoint: 'notes' });
  await startAfresh(rig, tokens);
  const before = gatewayMB(rig);
  const holds = [await slowCalls(rig)];

  await startAfresh(rig, tokens);
  for (const revision of [MODERN, LEGACY]) holds.push(await openStreams(rig, revision, listenerTokens));
  const many = await flood(rig, 'from all users', (n) => tokens[n % tokens.length]);
  const one = await flood(rig, 'from one user', () => tokens[0]);
  assert.ok(many.shed > 0, 'the flood must pass the capacity');
  const peak = await largeReplies(rig, tokens);
  await sleep(SETTLING_MS);
  print(holds, [many, one], [before, gatewayMB(rig)]);

  const failedProbes = [...holds, many, one].reduce((total, part) => total + part.failedProbes, 0);
  return [
    ...holds.flatMap(({ name, memory, p99 }) => [
      { what: `the gateway with ${name}`, unit: 'MB', value: memory, below: 128 },
      { what: `a fast tool's p99 beside ${name}`, unit: 'ms', value: p99, below: 50 },
    ]),
    { what: 'probes that failed in a crowd', unit: 'probe', value: failedProbes, below: 1 },
    { what: 'past capacity, neither served nor told to retry', unit: 'call', value: many.other + one.other, below: 1 },
    { what: "one user's part of a crowd's places", unit: '%', value: (100 * one.mostWaiting) / CALLS, below: 50 },
    { what: `the gateway with ${LARGE_REPLIES} replies of 1 MiB`, unit: 'MiB', value: peak, below: CHART_LIMIT_MIB },
  ];
}
