// The crowd's backends, in a process of their own: a slow API, and an MCP server with notices.
import { once } from 'node:events';
import http from 'node:http';
import { startUpstream } from '../../e2e/support/upstream.js';

const { delayMs, reply } = JSON.parse(process.argv[2]);
let [waiting, mostWaiting] = [0, 0];

const bulky = Buffer.from(JSON.stringify({ ...JSON.parse(reply), rows: Array(16_000).fill('x '.repeat(31)) }));

const api = http.createServer({ keepAliveTimeout: 0 }, ({ url }, response) => {
  mostWaiting = Math.max(mostWaiting, ++waiting);
  setTimeout(() => {
    waiting--;
    response.writeHead(200, { 'content-type': 'application/json' }).end(url.startsWith('/bulk') ? bulky : reply);
  }, delayMs);
});
await once(api.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening');

const upstream = await startUpstream({
  eras: ['modern'],
  tools: [{ name: 'look' }],
  templates: [{ name: 'note', uriTemplate: 'note:///{id}' }],
});

const ORDERS = {
  takeMostWaiting: () => [mostWaiting, (mostWaiting = 0)][0],
  listeners: () => upstream.listeners(),
  update: (uri) => upstream.notify('notifications/resources/updated', { uri }),
};
process.on('message', async ([order, argument]) => process.send([await ORDERS[order](argument)]));
process.on('disconnect', () => process.exit());
process.send({ api: `http://127.0.0.1:${api.address().port}`, mcp: upstream.url });
