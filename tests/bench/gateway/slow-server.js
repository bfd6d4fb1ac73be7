// The crowd's backends, in a process of their own: a slow API, and an MCP server with notices.
import { once } from 'node:events';
import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { startUpstream } from '../../e2e/support/upstream.js';

const { delayMs, reply } = JSON.parse(process.argv[2]);
let [waiting, mostWaiting] = [0, 0];

const bulky = Buffer.from(JSON.stringify({ ...JSON.parse(reply), rows: Array(16_000).fill('x '.repeat(31)) }));

/** While it is set, no call is answered until that many have come, however busy the machine is. */
let gathering;

function gather(answer) {
  const { count, answers } = gathering;
  if (answers.push(answer) < count) return;
  gathering = undefined;
  answers.forEach((one, n) => setTimeout(one, (n * delayMs) / count));
}

const api = http.createServer({ keepAliveTimeout: 0 }, async ({ url }, response) => {
  mostWaiting = Math.max(mostWaiting, ++waiting);
  await Promise.all([sleep(delayMs), gathering && new Promise(gather)]);
  waiting--;
  response.writeHead(200, { 'content-type': 'application/json' }).end(url.startsWith('/bulk') ? bulky : reply);
});
await once(api.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening');

const upstream = await startUpstream({
  eras: ['modern'],
  tools: [{ name: 'look' }],
  templates: [{ name: 'note', uriTemplate: 'note:///{id}' }],
});

const ORDERS = {
  gather: (count) => void (gathering = { count, answers: [] }),
  takeMostWaiting: () => [mostWaiting, (mostWaiting = 0)][0],
  listeners: () => upstream.listeners(),
  update: (uri) => upstream.notify('notifications/resources/updated', { uri }),
};
process.on('message', async ([order, argument]) => process.send([await ORDERS[order](argument)]));
process.on('disconnect', () => process.exit());
process.send({ api: `http://127.0.0.1:${api.address().port}`, mcp: upstream.url });
