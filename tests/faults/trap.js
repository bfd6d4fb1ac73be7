import { eventually } from '../e2e/support/eventually.js';

/** Stops one request at a chosen point, so that a fault can be aimed at it. */
export class Trap {
  #catch;

  /** Resolves, once a request is caught, to what `pass` was told of it, and a `release` function. */
  set() {
    let caught;
    this.#catch = (request) => (caught = request);
    return eventually(() => caught, { what: 'a request has come to the trap' });
  }

  /** Resolves at once, unless the trap is set: then to the value that `release` is given. */
  async pass(details) {
    const hold = this.#catch;
    this.#catch = undefined;
    return hold && new Promise((release) => hold({ ...details, release }));
  }
}
