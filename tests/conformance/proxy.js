// The suite cannot send a token, so this proxy on loopback adds one. It changes nothing else: Host
// and Origin pass as they came, and bodies stream both ways.
import { once } from 'node:events';
import http from 'node:http';
import { pipeline } from 'node:stream';

/** Returns {origin, port, token}. Set `port`, where it forwards to, and `token` before use. */
export async function startProxy() {
  const proxy = {};
  const server = http.createServer((request, response) => {
    const { method, url: path } = request;
    const headers = [...request.rawHeaders, 'Authorization', `Bearer ${proxy.token}`];
    const onward = http.request({ host: '127.0.0.1', port: proxy.port, method, path, headers });
    onward.on('response', (reply) => {
      response.writeHead(reply.statusCode, reply.rawHeaders).flushHeaders();
      pipeline(reply, response, () => {});
    });
    onward.on('error', () => response.destroy());
    response.on('close', () => response.writableFinished || onward.destroy());
    request.pipe(onward);
  });
  await once(server.unref().listen(0, '127.0.0.1'), 'listening');
  return Object.assign(proxy, { origin: `http://127.0.0.1:${server.address().port}` });
}
