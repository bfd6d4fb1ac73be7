// The faults. Each one's `run(rig)` injects it, ends it, and returns the seconds to recovery:
//   without  from the loss of a replica, while it stays away
//   after    from the end of the fault
// With `mayLoseRotation`, a rotated refresh token can die on its way into the vault.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { freeze, thaw } from '../e2e/support/freeze.js';
import { SERVICES } from '../e2e/support/stack.js';
import { anywhere, atTable, inTrap } from './aim.js';
import { dumpAndRestore, rotateKeys } from './maintenance.js';
import { freezeFamily, replicasOf, thawFamily } from './processes.js';
import { probeUntilBack } from './readiness.js';
import { recovery } from './recovery.js';

const MOMENTS = {
  midWrite: ['with a write at the backend', inTrap((rig) => rig.backend.afterWrite)],
  midRefresh: ["in a client's refresh", atTable('gateway.refresh_replies')],
  beforeRotation: ['before the provider rotates', inTrap((rig) => rig.provider.beforeRotation, 'drop')],
  afterRotation: ['after the provider rotates', inTrap((rig) => rig.provider.afterRotation)],
  midOrder: ['in an order', atTable('reports.usage')],
  midJob: ['in a job', atTable('reports.answers', 'ACCESS EXCLUSIVE')],
  any: ['at any moment', anywhere],
};

async function recoveryAfter(rig, end) {
  const since = performance.now();
  await end();
  return recovery(rig, since);
}

function replicaFault(verb, service, [moment, aim], { strike, revive }) {
  return {
    name: `${verb} ${service} ${moment}`,
    group: verb,
    mayLoseRotation: service === 'token-broker',
    async run(rig) {
      let since;
      const replica = await aim(rig, service, (caught) => {
        since = performance.now();
        return strike(rig.stack, caught);
      });
      const without = await recovery(rig, since);
      return { without, after: await recoveryAfter(rig, () => revive(rig.stack, replica)) };
    },
  };
}

const killed = (service, moment) =>
  replicaFault('kill -9', service, moment, {
    strike: (stack, replica) => stack.kill(replica),
    revive: (stack, replica) => stack.start(replica),
  });

/** Well under refresh_grace_seconds, after which a refresh that was held up would count as theft. */
const LONGEST_FREEZE_MS = 30_000;

function frozen(service, moment) {
  let probing, limit;
  return replicaFault('freeze', service, moment, {
    async strike(stack, replica) {
      await freeze(stack.pid(replica));
      limit = setTimeout(thaw, LONGEST_FREEZE_MS, stack.pid(replica));
      probing = probeUntilBack(stack, replica);
    },
    revive(stack, replica) {
      clearTimeout(limit);
      thaw(stack.pid(replica));
      return probing;
    },
  });
}

/** Lasts `rig.outageMs`, unless it gives its own time. */
const outage = (group, name, { begin, end, ms, ...rest }) => ({
  name,
  group,
  ...rest,
  async run(rig) {
    await begin(rig);
    await sleep(ms ?? rig.outageMs);
    return { after: await recoveryAfter(rig, () => end(rig)) };
  },
});

/** Begins while a broker waits for a rotated token, which it then cannot save. */
const postgresOutage = (name, { begin, end }) =>
  outage('postgres', name, {
    begin: (rig) => MOMENTS.afterRotation[1](rig, 'token-broker', () => begin(rig)),
    end,
  });

const storeFaults = (store, make) => [
  make(`restart ${store}`, {
    begin: ({ stack }) => stack.stop(store),
    end: ({ stack }) => stack.start(store),
  }),
  make(`freeze ${store}`, {
    begin: ({ stack }) => freezeFamily(stack.pid(store)),
    end: thawFamily,
  }),
  make(`cut off ${store} with resets`, {
    begin: ({ relays }) => relays[store].reset(),
    end: ({ relays }) => relays[store].mend(),
  }),
  make(`cut off ${store} in silence`, {
    begin: ({ relays }) => relays[store].blackHole(),
    end: ({ relays }) => relays[store].mend(),
  }),
];

const providerOutage = (name, begin, rest) =>
  outage('provider', `identity provider ${name}`, {
    begin: ({ provider }) => begin(provider),
    end: ({ provider }) => provider.recover(),
    ...rest,
  });

/** A broker waits for 10 s, so an outage that is longer loses this token. */
async function withholdRotatedToken(provider) {
  const { release } = await provider.afterRotation.set();
  provider.slowDown(60_000);
  release();
}

const newSigningKey = (name, dropOld) => ({
  name: `identity provider ${name}`,
  group: 'provider',
  run: async (rig) => ({ after: await recoveryAfter(rig, () => rig.stack.idp.rotateKeys({ dropOld })) }),
});

/** The exception to "nobody is signed out" must be seen to happen: a link, on the same connection. */
function askingToReconnect(fault) {
  const run = async (rig) => {
    const seconds = await fault.run(rig);
    const wasAsked = rig.ledger.reconnects.some((one) => one.fault === rig.ledger.fault);
    assert.ok(wasAsked, 'the user whose token died was not asked to reconnect');
    return seconds;
  };
  return { ...fault, run };
}

export const FAULTS = [
  killed('gateway', MOMENTS.midWrite),
  killed('gateway', MOMENTS.midRefresh),
  killed('token-broker', MOMENTS.beforeRotation),
  askingToReconnect(killed('token-broker', MOMENTS.afterRotation)),
  killed('user-verifier', MOMENTS.any),
  killed('report-api', MOMENTS.midOrder),
  killed('job-worker', MOMENTS.midJob),
  // Long enough to open the gateways' circuits.
  outage('kill -9', 'kill -9 both of report-api', {
    begin: ({ stack }) => Promise.all(replicasOf('report-api').map((replica) => stack.kill(replica))),
    end: ({ stack }) => stack.start('report-api'),
  }),
  frozen('gateway', MOMENTS.midRefresh),
  frozen('token-broker', MOMENTS.afterRotation),
  frozen('user-verifier', MOMENTS.any),
  frozen('report-api', MOMENTS.midOrder),
  frozen('job-worker', MOMENTS.midJob),
  ...storeFaults('postgres', postgresOutage),
  ...storeFaults('redis', (name, steps) => outage('redis', name, steps)),
  providerOutage('answers after 8 s', (provider) => provider.slowDown(8000)),
  askingToReconnect(
    providerOutage('answers too late', withholdRotatedToken, { ms: 12_000, mayLoseRotation: true }),
  ),
  providerOutage('answers 503', (provider) => provider.fail()),
  newSigningKey('adds a signing key', false),
  newSigningKey('replaces its signing keys', true),
  {
    name: 'rotate every keyring and caller key',
    group: 'maintenance',
    run: async (rig) => ({ after: await rotateKeys(rig) }),
  },
  outage('maintenance', 'restore from pg_dump', {
    begin: dumpAndRestore,
    end: ({ stack }) => stack.start(...SERVICES),
    ms: 0,
  }),
];
