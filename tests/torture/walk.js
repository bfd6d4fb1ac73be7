// Repeats a flow until each call of each of its steps has failed once.
//
// Every step has a count of its own, so one round of a long flow tries one failure in each step.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { callersOf, KINDS } from './control.js';

const MAX_PROBLEMS = 5;
const IDLE_DEADLINE_MS = 60_000;

/** The short form fails only every so many calls of each kind, and drops no connections. */
const IS_SHORT = process.env.TORTURE === 'short';
const STRIDES = IS_SHORT ? { call: 11, allocation: 71 } : {};
const WITHOUT_SETUP = KINDS.filter((kind) => kind !== 'setup');

/** How many times each function has failed, in all walks. */
export const tally = new Map();

/** Where one step is in its walk. */
class Position {
  failures = 0;
  n = 1;

  constructor(kinds) {
    this.kinds = [...kinds];
  }

  get kind() {
    return this.kinds[0];
  }

  advance() {
    this.failures++;
    this.n += STRIDES[this.kind] ?? 1;
  }

  nextKind() {
    this.kinds.shift();
    this.n = 1;
  }
}

class Round {
  /** What has failed in this round. */
  failures = [];
  wasArmed = false;
  #rig;
  #positions;
  #mayHaveStrayed = false;

  constructor(rig, positions) {
    this.#rig = rig;
    this.#positions = positions;
  }

  /** For a step that the rest of the flow does not need. */
  isDoneWith(name) {
    return this.#positions.has(name) && !this.#positions.get(name).kind;
  }

  hasFailed(name) {
    return this.failures.some((failure) => failure.step === name);
  }

  /**
   * Sends a request, in which one call fails. If the reply asks for that, sends it again with no
   * failure, as a client would. Returns the last reply.
   */
  async step(name, send, asksToRetry) {
    const reply = await this.#failing(name, 'requests', IS_SHORT ? WITHOUT_SETUP : KINDS, send);
    if (!this.hasFailed(name)) return reply;
    if (await asksToRetry(reply)) return send();
    this.#mayHaveStrayed = true;
    return reply;
  }

  /** Fails one call of a background task while `work` waits for that task. */
  during(task, work) {
    return this.#failing(task, task, WITHOUT_SETUP, work);
  }

  async #failing(name, scope, kinds, work) {
    if (!this.#positions.has(name)) this.#positions.set(name, new Position(kinds));
    const position = this.#positions.get(name);
    const { kind, n } = position;
    if (!kind) return work();

    this.wasArmed = true;
    await this.#idle();
    if (kind === 'setup') await this.#rig.dropConnections();
    this.#rig.control.arm(scope, kind, n);
    try {
      const outcome = await work();
      await this.#idle();
      return outcome;
    } finally {
      this.#note(position, this.#rig.control.disarm(), { step: name, kind, n });
    }
  }

  #note(position, failed, where) {
    if (failed) {
      this.failures.push({ ...failed, ...where });
      tally.set(failed.call, (tally.get(failed.call) ?? 0) + 1);
      position.advance();
    } else if (!this.#mayHaveStrayed) {
      // After a failure that was absorbed, a step may take a shorter path than its usual one.
      position.nextKind();
    }
  }

  async #idle() {
    const deadline = Date.now() + IDLE_DEADLINE_MS;
    while (!this.#rig.control.isIdle) {
      assert.deepEqual(this.#rig.newCrashes(), [], 'a service crashed');
      assert.ok(Date.now() < deadline, 'a request never ended');
      await sleep(1);
    }
  }
}

function describe(error, failures) {
  const causes = failures.map(
    (failure) =>
      `  after ${failure.kind} ${failure.n} of "${failure.step}": ${failure.call} in ${failure.program}\n` +
      `    ${callersOf(failure).join(' < ')}`,
  );
  const place = /\w+\.test\.js:\d+|flows\/\w+\.js:\d+/.exec(error.stack)?.[0] ?? '';
  return [`${place} ${error.message.slice(0, 800)}`, ...causes].join('\n');
}

/**
 * Calls flow(round) until a round meets no failure. The flow throws if anything is wrong. It must
 * make at least one call fail, and ends with a round that is left alone.
 */
export async function walk(t, rig, flow) {
  const positions = new Map();
  const problems = [];
  let round;
  do {
    round = new Round(rig, positions);
    try {
      await flow(round);
    } catch (error) {
      problems.push(describe(error, round.failures));
      await rig.recover();
      if (round.failures.length === 0) break;
    }
  } while (round.wasArmed && problems.length < MAX_PROBLEMS);

  for (const [name, { failures }] of positions) t.diagnostic(`${failures} failures in: ${name}`);
  assert.ok(problems.length === 0, problems.join('\n\n'));
  assert.ok([...positions.values()].some(({ failures }) => failures > 0), 'nothing was made to fail');
  await rig.assertNothingIsHeld();
}
