// A backend that records what reaches it, and with whose token. It deduplicates nothing.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startDouble } from '../e2e/support/double.js';
import { Trap } from './trap.js';

/** So that some calls are always under way. */
const WORK_MS = 100;

export const subjectOf = (jwt) => JSON.parse(Buffer.from(jwt.split('.')[1], 'base64url')).sub;

export class Backend {
  /** For each ticket, the requests that carried it: {subject, isWrite, key}. */
  arrivals = new Map();
  /** Catches a write without a key, once it is recorded. */
  afterWrite = new Trap();
  isDown = false;

  static async start() {
    const backend = new Backend();
    const double = await startDouble((request, response) => {
      double.requests.length = 0;
      return backend.#answer(request, response);
    });
    backend.config = {
      openapi: join(import.meta.dirname, 'backend.openapi.yaml'),
      url: double.url,
      auth: { provider: 'reports' },
    };
    return backend;
  }

  async #answer({ method, query, headers, json }, { socket }) {
    if (this.isDown) return { status: 429 };
    const ticket = json?.ticket ?? query.get('ticket');
    const subject = subjectOf(headers.authorization);
    const [isWrite, key] = [method === 'POST', headers['idempotency-key']];
    const earlier = this.arrivals.get(ticket) ?? [];
    this.arrivals.set(ticket, [...earlier, { subject, isWrite, key }]);

    if (isWrite && !key) await this.afterWrite.pass({ port: socket.remotePort });
    await sleep(WORK_MS);
    if (json?.hang_up && earlier.length === 0) return void socket.destroy();
    return { json: { ticket, subject } };
  }
}
