// The file through which the services are told which call to fail. See inject.c.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { ROOT, scratchFolder } from '../e2e/support/folders.js';

export const BIN = join(ROOT, 'build/asan/torture');
export const KINDS = ['setup', 'call', 'allocation'];

/** The offsets in `struct control`. */
const AT = { countdown: 0, requests: 4, kind: 8, scope: 12, failed: 64, end: 512 };

export class Control {
  path = join(scratchFolder('control'), 'control');
  #fd = fs.openSync(this.path, 'w+');

  constructor() {
    this.clear();
  }

  clear() {
    this.#write(0, Buffer.alloc(AT.end));
  }

  /** Fails the nth call of this kind from now on, in "requests" or in the task of that name. */
  arm(scope, kind, n) {
    const order = Buffer.alloc(AT.end - AT.kind);
    order.writeInt32LE(KINDS.indexOf(kind));
    order.write(scope, AT.scope - AT.kind);
    this.#write(AT.kind, order);
    this.#write(AT.countdown, Int32Array.of(n));
  }

  /** Returns what failed since arm(), if anything did: {program, call, addresses}. */
  disarm() {
    this.#write(AT.countdown, Int32Array.of(0));
    const [program, call, ...addresses] = String(this.#read(AT.failed, AT.end)).split('\0')[0].split('\t');
    return program ? { program, call, addresses } : undefined;
  }

  /** A request is still at work for a moment after its reply. */
  get isIdle() {
    return this.#read(AT.requests, AT.kind).readInt32LE() === 0;
  }

  #write(at, bytes) {
    fs.writeSync(this.#fd, bytes, 0, bytes.byteLength, at);
  }

  #read(from, to) {
    const bytes = Buffer.alloc(to - from);
    fs.readSync(this.#fd, bytes, 0, bytes.length, from);
    return bytes;
  }
}

/** The product's functions that led to a failed call, innermost first. */
export function callersOf({ program, addresses }) {
  const args = ['--functions', '--inlines', '--pretty-print', '--exe', join(BIN, program), ...addresses];
  const frames = String(execFileSync('addr2line', args)).matchAll(/(\w+) at \S*\b(?:common|services)\/\S*?([\w.]+:\d+)/g);
  return [...frames].map(([, name, place]) => `${name} (${place})`);
}
