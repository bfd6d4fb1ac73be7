// A proxy on the back channel to the real identity provider. It injects faults there, and sees for
// itself which refresh tokens are presented again after they were rotated.
import { startDouble } from '../e2e/support/double.js';
import { request } from '../e2e/support/http.js';
import { subjectOf } from './backend.js';
import { Trap } from './trap.js';

export class Provider {
  /** The identity provider's own URL. */
  target;
  /** These catch a refresh. Releasing one with 'drop' ends it there. */
  beforeRotation = new Trap();
  afterRotation = new Trap();
  #ledger;
  #delayMs = 0;
  #isFailing = false;
  #delayed = new Set();
  #spentBy = new Map();

  static async start(ledger) {
    const provider = new Provider();
    const double = await startDouble((incoming, response) => {
      double.requests.length = 0;
      return provider.#forward(incoming, response.socket);
    });
    provider.url = `${double.url}/idp`;
    provider.#ledger = ledger;
    return provider;
  }

  /** Keeps back each answer, after the provider has acted. */
  slowDown(delayMs) {
    this.#delayMs = delayMs;
  }

  fail() {
    this.#isFailing = true;
  }

  /** Answers that are being kept back go out at once. */
  recover() {
    [this.#delayMs, this.#isFailing] = [0, false];
    this.#delayed.forEach((resume) => resume());
    this.#delayed.clear();
  }

  #delay() {
    return new Promise((resume) => {
      this.#delayed.add(resume);
      setTimeout(resume, this.#delayMs);
    });
  }

  async #forward({ method, url, headers, text }, socket) {
    if (this.#isFailing) return { status: 503, body: 'Service Unavailable' };
    const presented = url.endsWith('/token') && new URLSearchParams(text).get('refresh_token');
    const drops = async (trap) =>
      presented && (await trap.pass({ port: socket.remotePort })) === 'drop';

    if (await drops(this.beforeRotation)) return void socket.destroy();
    const reply = await request(this.target + url, { method, headers, body: text || undefined }).catch(
      () => ({ status: 502, text: '' }),
    );
    if (presented) this.#record(presented, reply);
    if (await drops(this.afterRotation)) return void socket.destroy();
    if (this.#delayMs) await this.#delay();
    return { status: reply.status, headers: { 'content-type': 'application/json' }, body: reply.text };
  }

  #record(presented, { status, json }) {
    const login = this.#spentBy.get(presented);
    if (login) this.#ledger.note('lostRotations', { login });
    else if (status === 200) this.#spentBy.set(presented, subjectOf(json.access_token));
  }
}
