// Whether expired rows are deleted. The tables come from the catalog, so a new one is checked too.
import { inTransaction } from './rig.js';

/** The slowest sweep runs each minute. */
const GRACE = '75 seconds';
/** Tables that keep a row for a while after its expiry. */
const KEPT = { 'gateway.connections': '1 day' };
/** The load must give these something to delete, or the check would prove nothing. */
const EXERCISED = [
  ...['access_tokens', 'refresh_replies', 'authorizations', 'clients', 'connections', 'revocations'].map(
    (name) => `gateway.${name}`,
  ),
  'broker.flows',
  'reports.jobs',
];

/** So that rows expire many times over in a soak. */
export const LIFETIMES = {
  refresh_grace_seconds: 30,
  connection_idle_seconds: 120,
  flow_seconds: 20,
  session_seconds: 60,
  registration_seconds: 20,
};

export const shortenRetention = ({ stack }) => stack.sql(`UPDATE reports.plans SET retention = '20 s'`);

/** Brings forward the two expiries that have no setting, and would not come within a soak. */
export const ageRows = ({ stack }) =>
  stack.sql(`UPDATE gateway.connections SET expires_at = now() - interval '1 day'
             WHERE end_reason IS NOT NULL AND expires_at > now() - interval '1 day';
             UPDATE gateway.revocations SET expires_at = now()
             WHERE expires_at BETWEEN now() AND now() + interval '9 minutes 40 seconds'`);

/** For each table with an expiry: {name, rows, expired, overdue, deleted}. */
async function survey(client) {
  const { rows: tables } = await client.query(
    `SELECT relid::regclass::text AS name, n_tup_del::int AS deleted FROM pg_stat_user_tables
     JOIN pg_attribute ON attrelid = relid AND attname = 'expires_at' ORDER BY 1`,
  );
  for (const table of tables) {
    const { rows } = await client.query(
      `SELECT count(*)::int AS rows,
              count(*) FILTER (WHERE expires_at + $1 < now())::int AS expired,
              count(*) FILTER (WHERE expires_at + $1 + $2 < now())::int AS overdue
       FROM ${table.name}`,
      [KEPT[table.name] ?? '0 s', GRACE],
    );
    Object.assign(table, rows[0]);
  }
  return tables;
}

export const surveyTables = (rig) => inTransaction(rig, survey);

const overdueIn = (tables) => tables.filter(({ overdue }) => overdue > 0).map(({ name }) => name);

/** Judges a list of surveys. */
export function leftovers(surveys) {
  const tables = surveys.flat();
  const sawExpiry = (name) => tables.some((table) => table.name === name && table.expired > 0);
  return [
    ...[...new Set(overdueIn(tables))].map((name) => `${name} kept rows for ${GRACE} after their expiry`),
    ...EXERCISED.filter((name) => !sawExpiry(name)).map((name) => `nothing expired in ${name}`),
  ];
}

/** No sweep can see a row that is not committed. */
export const plantOverdueRow = (rig) =>
  inTransaction(rig, async (client) => {
    await client.query(`INSERT INTO gateway.client_assertions VALUES ('planted', now() - interval '1 hour')`);
    const found = overdueIn(await survey(client)).includes('gateway.client_assertions');
    return found ? [] : ['a planted overdue row was missed'];
  });
