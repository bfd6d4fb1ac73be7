// Whether cost grows faster than size: many tools and a large reply, each beside a tenth of that.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { printTable } from '../support.js';
import { CONNECTIONS, INVOICE, mcpRequests, SECONDS, signInMany } from './rig.js';
import { interleave } from './warm.js';

const TOOLS = 1000;
const REPLY_BYTES = 2 ** 20;
/** With more, large replies would only wait for a core. */
const FEW_CONNECTIONS = 4;
/** Calls of a tool move the same bytes whatever the catalog, so noise alone would decide against 1. */
const NOISE = 1.1;

const toolName = (n) => `get_record_${String(n).padStart(3, '0')}`;

/** As many invoices as fit. */
function replyOf(bytes) {
  const count = Math.floor((bytes - '{"items":[]}'.length) / (JSON.stringify(INVOICE).length + 1));
  return JSON.stringify({ items: Array(count).fill(INVOICE) });
}

const REPLIES = { tenth: replyOf(REPLY_BYTES / 10), whole: replyOf(REPLY_BYTES) };

export function prepare(rig) {
  const { dir } = rig.stack;
  const sizes = Object.keys(REPLIES);
  for (const size of sizes) writeFileSync(join(dir, `${size}.json`), REPLIES[size]);
  const many = Array.from({ length: TOOLS }, (_, n) => [toolName(n), `/invoices/${n}`]);
  const lists = sizes.flatMap((size) => ['cut', 'narrow'].map((how) => [`${how}_${size}`, `/${size}/${how}`]));
  const narrowing = sizes.map((size) => [`narrow_${size}`, { result_fields: ['items.total'] }]);
  return {
    backends: {
      many: rig.backend('many', Object.fromEntries(many)),
      lists: { ...rig.backend('lists', Object.fromEntries(lists)), tools: Object.fromEntries(narrowing) },
    },
    endpoints: {
      hundred: { user_source: 'main', tools: ['many/get_record_0*'] },
      thousand: { user_source: 'main', tools: ['many/*'] },
      lists: { user_source: 'main', tools: ['lists/*'] },
    },
    locations: sizes.map((size) => `location /${size}/ { root ${dir}; try_files /${size}.json =404; }`).join('\n'),
  };
}

/** Each has what to measure at a tenth and at the whole. Without `bytes`, it is those that the client gets. */
function comparisons() {
  const catalogs = [['hundred', TOOLS / 10], ['thousand', TOOLS]];
  const replies = (how, expected) =>
    Object.entries(REPLIES).map(([size, { length }]) => ({
      ...{ endpoint: 'lists', tool: `${how}_${size}` },
      ...{ expected, bytes: length, connections: FEW_CONNECTIONS },
    }));
  return [
    {
      what: '`tools/list`, 1,000 tools',
      sides: catalogs.map(([endpoint, count]) => ({
        ...{ endpoint, method: 'tools/list' },
        ...{ expected: toolName(count - 1), connections: FEW_CONNECTIONS },
      })),
    },
    {
      what: 'a call among 1,000 tools',
      sides: catalogs.map(([endpoint, count]) => ({ endpoint, tool: toolName(count - 1), expected: INVOICE.number })),
      below: NOISE,
    },
    // Both pass result_characters, so the client gets as much of one as of the other, which favors the large one.
    { what: 'a 1 MiB reply, cut', sides: replies('cut', INVOICE.number) },
    // Neither is cut, so each stage has ten times the bytes.
    { what: 'a 1 MiB reply, narrowed', sides: replies('narrow', `"structuredContent":{"items":[{"total":${INVOICE.total}}`) },
  ];
}

function contender(rig, tokens, { endpoint, method, tool, expected, connections = CONNECTIONS }) {
  const request = mcpRequests({ path: `/mcp/${endpoint}`, method, tool });
  return {
    ...{ port: rig.port, pid: rig.stack.pid('gateway'), load: { expected, connections } },
    request: (n) => request(tokens[endpoint][n % CONNECTIONS]),
  };
}

export async function measure(rig) {
  const tokens = {};
  for (const endpoint of ['hundred', 'thousand', 'lists'])
    tokens[endpoint] = await signInMany(rig.stack, CONNECTIONS, { endpoint });
  const rows = [['The gateway, beside a tenth', 'Bytes', 'CPU per call, µs', 'ns per byte']];
  const targets = [];
  for (const { what, sides, below = 1 } of comparisons()) {
    const contenders = sides.map((side) => contender(rig, tokens, side));
    const results = (await interleave(rig, contenders, { seconds: SECONDS / 2 })).map((result, i) => {
      const bytes = sides[i].bytes ?? result.bytesEach;
      return { bytes, us: result.ownUs, ns: (result.ownUs * 1000) / bytes };
    });
    const both = (key, digits) => results.toReversed().map((result) => result[key].toFixed(digits)).join(' / ');
    rows.push([what, both('bytes', 0), both('us', 0), both('ns', 2)]);
    targets.push({ what: `${what}: CPU per byte`, unit: "× a tenth's", value: results[1].ns / results[0].ns, below });
  }
  printTable(rows);
  return targets;
}
