// Keep-alive HTTP on bare sockets. The load shares the cores with what it measures, and node:http
// would take a large part of them. It reads only ASCII replies that have a Content-Length.
import { connect } from 'node:net';

class Connection {
  #received = '';
  #pending;

  constructor({ hostname, port }) {
    this.socket = connect({ host: hostname, port, noDelay: true }).setEncoding('latin1');
    this.socket.on('data', (text) => this.#read(text));
    this.socket.on('close', () => this.#pending?.reject(new Error('the connection closed')));
    this.socket.on('error', (error) => this.#pending?.reject(error));
  }

  send(request) {
    this.socket.write(request);
    return new Promise((resolve, reject) => (this.#pending = { resolve, reject }));
  }

  #read(text) {
    const all = (this.#received += text);
    const start = all.indexOf('\r\n\r\n') + 4;
    if (start < 4 || all.length < start + Number(/content-length: (\d+)/i.exec(all)[1])) return;
    this.#received = '';
    this.#pending.resolve({ status: Number(all.slice(9, 12)), text: all.slice(start) });
  }
}

export class Callers {
  #idle = [];

  constructor(url) {
    this.url = new URL(url);
  }

  /** `headers` are whole lines. Returns {status, text}. */
  async post(path, headers, body) {
    this.#idle = this.#idle.filter(({ socket }) => socket.writable);
    const connection = this.#idle.pop() ?? new Connection(this.url);
    const reply = await connection.send(
      `POST ${path} HTTP/1.1\r\nHost: ${this.url.host}\r\nContent-Type: application/json\r\n` +
        `Content-Length: ${Buffer.byteLength(body)}\r\n${headers}\r\n${body}`,
    );
    this.#idle.push(connection);
    return reply;
  }

  close() {
    for (const { socket } of this.#idle.splice(0)) socket.destroy();
  }
}
