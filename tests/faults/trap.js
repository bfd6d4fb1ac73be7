/** Stops one request at a chosen point, so that a fault can be aimed at it. */
export class Trap {
  #waiting;

  /** Resolves, once a request is caught, to what `pass` was told of it, and a `release` function. */
  set() {
    return new Promise((resolve) => (this.#waiting = resolve));
  }

  /** Resolves at once, unless the trap is set: then to the value that `release` is given. */
  async pass(details) {
    const waiting = this.#waiting;
    this.#waiting = undefined;
    return waiting && new Promise((release) => waiting({ ...details, release }));
  }
}
