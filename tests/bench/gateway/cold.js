// So many users, each calling in turn, that the caches have forgotten one before the next call.
import { MODERN } from '../../e2e/support/mcp.js';
import { printTable } from '../support.js';
import { cpuUs, pssMB, sum } from './meter.js';
import { mcpRequests } from './rig.js';
import { seedUsers } from './seed.js';
import { countAudited, round } from './warm.js';

const USERS = Number(process.env.BENCH_COLD_USERS ?? 100000);
const PROCESSES = ['gateway', 'token-broker', 'postgres', 'redis'];
const MIB = 2 ** 20;

/** The gateway's cache of verified and delegated tokens, by its own metrics. */
async function readCache(rig) {
  const text = await (await fetch(`${rig.stack.address('gateway', 'ops')}/metrics`)).text();
  const value = (name, labels = '') =>
    Number(new RegExp(`^tenantgate_cache_${name}\\{cache="credentials"${labels}\\} (\\d+)$`, 'm').exec(text)[1]);
  const [hits, misses] = ['hit', 'miss'].map((outcome) => value('lookups_total', `,outcome="${outcome}"`));
  return { hits, misses, bytes: value('bytes'), maxBytes: value('bytes_max') };
}

/** One call by each user. */
async function pass(rig, tokens) {
  const request = mcpRequests({ tool: 'get_invoice' });
  const spent = () => rig.pids(...PROCESSES).map((pid) => cpuUs(pid));
  const [cacheBefore, before] = [await readCache(rig), spent()];
  const gateway = { port: rig.port, pid: rig.stack.pid('gateway'), allPids: rig.allPids() };
  const result = await round(rig, { ...gateway, request: (n) => request(tokens[n]) }, { calls: tokens.length });
  const eachUs = spent().map((us, i) => (us - before[i]) / result.calls);
  const cache = await readCache(rig);
  const [hits, misses] = [cache.hits - cacheBefore.hits, cache.misses - cacheBefore.misses];
  return { ...result, eachUs, cache, hitShare: hits / (hits + misses), brokerMB: pssMB(rig.stack.pid('token-broker')) };
}

function print(passes) {
  printTable([
    ['Pass', 'Cache misses', 'Calls/s', 'p50, ms', 'p99, ms', ...PROCESSES.map((name) => `${name}, µs`), 'All, µs'],
    ...passes.map((r, n) => [
      ...[n + 1, `${(100 - 100 * r.hitShare).toFixed(1)}%`, r.perSecond.toFixed(0), r.p50.toFixed(1), r.p99.toFixed(1)],
      ...[...r.eachUs, r.allUs].map((us) => us.toFixed(0)),
    ]),
  ]);
  printTable([
    ['After pass', `Cache, of ${passes[0].cache.maxBytes / MIB} MiB`, 'gateway, PSS MB', 'token-broker, PSS MB'],
    ...passes.map((r, n) => [n + 1, ...[r.cache.bytes / MIB, r.memory, r.brokerMB].map((size) => size.toFixed(1))]),
  ]);
}

export async function measure(rig) {
  if (!rig.sdkUs) throw new Error('cold compares with the SDK, so run warm before it');
  const { tokens, delegatedBytes } = await seedUsers(rig.stack, USERS);
  const auditedBefore = await countAudited(rig);
  const passes = [await pass(rig, tokens), await pass(rig, tokens)];
  // A table without a cap is as full after one pass as after two, but would grow with these.
  const newcomers = await pass(rig, (await seedUsers(rig.stack, USERS)).tokens);
  const audited = (await countAudited(rig)) - auditedBefore;
  if (audited !== USERS * 3) throw new Error(`${audited} of ${USERS * 3} calls were audited`);
  console.log(`${USERS} users, with delegated tokens of ${delegatedBytes} bytes\n`);
  print([...passes, newcomers]);

  const most = (figure) => Math.max(...passes.map(figure));
  const [before, after] = [passes.at(-1), newcomers].map((r) => sum([r.memory, r.brokerMB]));
  return [
    { what: 'cold: look-ups that a cache answers', unit: '%', value: most((r) => 100 * r.hitShare), below: 50 },
    { what: 'cold: all CPU per call, worst pass', unit: "× the SDK's", value: most((r) => r.allUs) / rig.sdkUs[MODERN], below: 1 },
    { what: 'cold: memory with twice the users', unit: '× that before', value: after / before, below: 1.1 },
  ];
}
