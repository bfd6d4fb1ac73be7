// Catches a replica at the moment when losing it hurts most. Each of these calls `strike` with the
// replica's name while it is held there, and returns that name.
import { eventually } from '../e2e/support/eventually.js';
import { replicasOf, replicaUsing } from './processes.js';
import { inTransaction } from './rig.js';

/** While its statement waits to use a table. It goes on once `strike` is done. */
export const atTable = (table, mode = 'SHARE') => (rig, service, strike) =>
  inTransaction(rig, async (client) => {
    await client.query(`LOCK ${table} IN ${mode} MODE`);
    const replica = await eventually(async () => {
      const waiting = await rig.stack.sql(
        `SELECT client_port FROM pg_stat_activity JOIN pg_locks USING (pid)
         WHERE NOT granted AND relation = $1::regclass`,
        [table],
        rig.stack.env.STACK_SUPERUSER_URL,
      );
      const ports = waiting.map((row) => rig.relays.postgres.clientPort(row.client_port));
      return ports.map((port) => replicaUsing(rig.stack, service, port)).find(Boolean);
    });
    await strike(replica);
    return replica;
  });

/** While its request is in a trap, which is then released with `verdict`. */
export const inTrap = (trapOf, verdict) => async (rig, service, strike) => {
  const { port, release } = await trapOf(rig).set();
  // The kernel's list of sockets can miss one while others come and go.
  const replica = await eventually(() => replicaUsing(rig.stack, service, port));
  await strike(replica);
  release(verdict);
  return replica;
};

export async function anywhere({ random }, service, strike) {
  const replica = replicasOf(service)[random.below(2)];
  await strike(replica);
  return replica;
}
