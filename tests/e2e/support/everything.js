// @modelcontextprotocol/server-everything's own Streamable HTTP program. It has no setting for its
// address and would listen on every interface, so this file, run as a child, holds it to loopback.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { Server } from 'node:net';
import { fileURLToPath } from 'node:url';

const THIS_FILE = fileURLToPath(import.meta.url);

/** Returns {url, port, stop}. Its environment is empty, since one of its tools prints it. */
export async function startEverything(port = 0) {
  const stdio = ['ignore', 'ignore', 'inherit', 'ipc'];
  const child = fork(THIS_FILE, [String(port)], { env: {}, execArgv: [], stdio });
  const exited = once(child, 'exit');
  const [bound] = await Promise.race([once(child, 'message'), exited]);
  if (!bound?.port) throw new Error('server-everything did not start');
  const stop = () => (child.kill(), exited);
  return { url: `http://${bound.address}:${bound.port}/mcp`, port: bound.port, stop };
}

if (process.argv[1] === THIS_FILE) {
  const { listen } = Server.prototype;
  Server.prototype.listen = function () {
    return listen.call(this, Number(process.argv[2]), '127.0.0.1', () =>
      process.send(this.address()),
    );
  };
  process.on('disconnect', () => process.exit());
  await import('@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js');
}
