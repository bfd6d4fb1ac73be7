// Makes requests meet at one row, so that a race happens on every run.
import pg from 'pg';
import { eventually } from './eventually.js';

const WAITING = 'SELECT DISTINCT pid FROM pg_locks WHERE NOT granted';

/**
 * Locks `rows` (a table and a condition) against writers, or a whole `table` against readers too.
 * Then it calls `start`, and lets go once `count` are waiting.
 */
export async function raceAt(stack, { rows, table, values = [], count }, start) {
  const holder = new pg.Client(stack.env.TENANTGATE_DATABASE_URL);
  await holder.connect();
  try {
    await holder.query('BEGIN');
    await holder.query(table ? `LOCK ${table}` : `SELECT FROM ${rows} FOR UPDATE`, values);
    const release = async () => {
      await eventually(async () => (await holder.query(WAITING)).rowCount >= count);
      await holder.query('ROLLBACK');
    };
    return (await Promise.all([start(), release()]))[0];
  } finally {
    await holder.end();
  }
}
