// A load generator on bare sockets, so that it takes little of the CPU that it shares.
import { once } from 'node:events';
import { connect } from 'node:net';
import { percentile } from '../support.js';

const HEAD_END = '\r\n\r\n';
const LAST_CHUNK = '0\r\n\r\n';

/** The text of an HTTP request. With a body, it is a POST. */
export function httpRequest(path, headers, body) {
  const lines = Object.entries({ host: 'localhost', ...headers }).map(([k, v]) => `${k}: ${v}\r\n`);
  if (body) lines.push(`content-length: ${Buffer.byteLength(body)}\r\n`);
  return `${body ? 'POST' : 'GET'} ${path} HTTP/1.1\r\n${lines.join('')}\r\n${body ?? ''}`;
}

/** One request at a time. It connects again whenever the server has hung up. */
export class Connection {
  #port;
  #socket;
  #pending;

  constructor(port) {
    this.#port = port;
  }

  /** Resolves to {status, head, body}, with status 0 if the connection was lost. */
  async send(request) {
    if (!this.#socket) await this.#open();
    return new Promise((resolve) => {
      this.#pending = { resolve, parts: [], bytes: 0 };
      this.#socket.write(request);
    });
  }

  close() {
    this.#socket?.destroy();
    this.#socket = undefined;
  }

  async #open() {
    const socket = connect({ host: '127.0.0.1', port: this.#port, noDelay: true });
    socket.on('data', (bytes) => this.#take(bytes));
    socket.on('error', () => {});
    socket.on('close', () => {
      if (this.#socket !== socket) return;
      this.#socket = undefined;
      this.#pending?.resolve({ status: 0, head: '', body: Buffer.alloc(0) });
    });
    await once(socket, 'connect');
    this.#socket = socket;
  }

  #take(bytes) {
    const reply = this.#pending;
    reply.parts.push(bytes);
    reply.bytes += bytes.length;
    if (!reply.head) {
      const start = Buffer.concat(reply.parts);
      const end = start.indexOf(HEAD_END);
      if (end < 0) return;
      reply.head = start.latin1Slice(0, end + HEAD_END.length).toLowerCase();
      reply.length = reply.head.length + Number(/content-length: (\d+)/.exec(reply.head)?.[1]);
    }
    const isWhole = Number.isNaN(reply.length)
      ? Buffer.concat(reply.parts.slice(-2)).subarray(-LAST_CHUNK.length).toString() === LAST_CHUNK
      : reply.bytes >= reply.length;
    if (!isWhole) return;
    const { head, parts, resolve } = reply;
    if (head.includes('connection: close')) this.close();
    const body = (parts.length > 1 ? Buffer.concat(parts) : bytes).subarray(head.length);
    resolve({ status: Number(head.slice(9, 12)), head, body });
  }
}

/**
 * Sends request(0), request(1)... on so many connections, until `seconds` have passed or `calls`
 * were sent. A reply counts only if it is a 200 that holds `expected`, and any other ends the run.
 */
export async function runLoad({ port, request, expected, connections, ...until }) {
  const started = performance.now();
  const ends = started + (until.seconds ?? Infinity) * 1000;
  const needle = Buffer.from(expected);
  const times = [];
  let [sent, bytes] = [0, 0];

  async function lane() {
    const connection = new Connection(port);
    try {
      while (sent < (until.calls ?? Infinity) && performance.now() < ends) {
        const text = request(sent++);
        const before = performance.now();
        const { status, body } = await connection.send(text);
        times.push(performance.now() - before);
        bytes += body.length;
        if (status !== 200 || !body.includes(needle))
          throw new Error(`a reply lacks the backend's data: ${status} ${body.subarray(0, 500)}`);
      }
    } finally {
      connection.close();
    }
  }
  await Promise.all(Array.from({ length: connections }, lane));
  const perSecond = times.length / ((performance.now() - started) / 1000);
  const [p50, p99] = [percentile(times, 0.5), percentile(times, 0.99)];
  return { calls: times.length, bytes, perSecond, p50, p99 };
}
