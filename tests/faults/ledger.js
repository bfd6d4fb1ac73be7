// What the clients did and saw.
import { eventually } from '../e2e/support/eventually.js';

export const PATIENCE_SECONDS = 120;

export class Ledger {
  /** The fault under way. Every entry names it. */
  fault = { name: 'no fault' };
  /** {lane, began, ended, failure} */
  operations = [];
  /** {login, asked, got}: whose data a reply should have held, and whose it did. */
  replies = [];
  /** {login, ticket, outcome}, which is done, refused or unknown. */
  writes = [];
  /** {id, topic}: the reports that were accepted. */
  jobs = [];
  /** {why, ticket, wasAdmitted}: the requests that had to be refused. */
  trespasses = [];
  /** {login, how} */
  signOuts = [];
  /** {login}: a call asked its user to connect their account again. */
  reconnects = [];
  /** {login}: the provider was shown a refresh token that it had replaced. */
  lostRotations = [];
  lanes = new Set();

  note(list, entry) {
    const noted = { ...entry, fault: this.fault };
    this[list].push(noted);
    return noted;
  }

  /** Runs one operation, which fails by throwing. */
  async track(lane, act) {
    const operation = this.note('operations', { lane, began: performance.now() });
    this.lanes.add(lane);
    try {
      await act();
    } catch (error) {
      operation.failure = error.message;
    }
    operation.ended = performance.now();
  }

  /** Waits for the end of every operation that has begun. */
  async drain() {
    const open = this.operations.filter(({ ended }) => !ended);
    await eventually(() => open.every(({ ended }) => ended), {
      seconds: PATIENCE_SECONDS,
      what: 'every operation has ended',
    });
  }
}
