// A loopback TCP relay in front of a store, which can fail as a network does.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

export class Relay {
  /** The store's port. */
  target;
  #links = new Set();
  #state = 'open';

  static async start() {
    const relay = new Relay();
    const server = createServer((socket) => relay.#accept(socket)).unref();
    await once(server.listen(0, '127.0.0.1'), 'listening');
    relay.port = server.address().port;
    return relay;
  }

  /** Resets every connection, and each new one until `mend`. */
  reset() {
    this.#state = 'reset';
    for (const { near } of this.#links) near.resetAndDestroy();
  }

  /**
   * Swallows all that is sent, hang-ups too. The connections that it catches stay silent even after
   * `mend`, as when a store fails over to another machine.
   */
  blackHole() {
    this.#state = 'silent';
    for (const link of this.#links) link.isSilent = true;
  }

  mend() {
    this.#state = 'open';
  }

  /** The port of the client whose connection the store sees as coming from `port`. */
  clientPort(port) {
    return [...this.#links].find(({ far }) => far.localPort === port)?.near.remotePort;
  }

  #accept(near) {
    near.unref().on('error', () => {});
    if (this.#state === 'reset') return near.resetAndDestroy();
    if (this.#state === 'silent') return near.resume();

    const far = connect(this.target, '127.0.0.1').unref();
    const link = { near, far, isSilent: false };
    const forward = (from, to) => {
      from.setNoDelay();
      from.on('data', (bytes) => link.isSilent || to.write(bytes));
      from.on('close', () => link.isSilent || to.destroySoon());
    };
    forward(near, far);
    forward(far, near);
    far.on('error', () => {});
    near.on('close', () => this.#links.delete(link));
    this.#links.add(link);
  }
}
