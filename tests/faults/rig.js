// Two replicas of the release build with the default guards, and all that stands around them.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { ROOT } from '../e2e/support/folders.js';
import { OAuthClient } from '../e2e/support/oauth.js';
import { launchStack } from '../e2e/support/stack.js';
import { Backend } from './backend.js';
import { report, visit } from './operations.js';
import { Provider } from './provider.js';
import { Relay } from './relay.js';
import { Resident } from './resident.js';

const RESIDENTS = 6;
const WORKSPACES = ['team-red', 'team-blue'];
/** Short, so that some grant is always due. */
const DELEGATED_TOKEN_SECONDS = 8;
/** Short enough to expire in a run, and long enough to outlive the 10 s that a revocation may take. */
const ACCESS_TOKEN_SECONDS = 20;

export function seeded(seed) {
  let draws = 0;
  const draw = () => createHash('sha256').update(`${seed} ${draws++}`).digest().readUInt32BE();
  const below = (limit) => draw() % limit;
  const shuffled = (items) =>
    items
      .map((item) => [draw(), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item);
  return { below, shuffled };
}

const overlayFor = ({ backend, provider }, lifetimes) => ({
  user_sources: { main: { internal_url: provider.url } },
  providers: { reports: { internal_url: provider.url } },
  backends: { recorder: backend.config },
  endpoints: {
    default: { tools: ['reports/*', 'recorder/*'] },
    other: { user_source: 'main', tools: ['recorder/*'] },
  },
  lifetimes: { access_token_seconds: ACCESS_TOKEN_SECONDS, ...lifetimes },
  rate_limits: [{ per: 'user', calls: 100_000, seconds: 60 }],
  watching: { polling: ['reports/get_current_user', 'reports/get_report_result'] },
});

/** The launcher keeps the port of a URL with 127.0.0.1 up to date, and leaves others alone. */
function relayedDatabaseUrls({ stack, relays }) {
  const isService = (name) => /(GATEWAY|BROKER|API|WORKER)_DATABASE_URL$/.test(name);
  const through = (url) => Object.assign(new URL(url), { host: `localhost:${relays.postgres.port}` });
  const names = Object.keys(stack.env).filter(isService);
  return Object.fromEntries(names.map((name) => [name, through(stack.env[name]).href]));
}

async function launch(rig, lifetimes) {
  const { relays, provider } = rig;
  const env = {
    STACK_BIN: process.env.STACK_BIN ?? join(ROOT, 'build/bin'),
    STACK_REDIS_RELAY_PORT: relays?.redis.port,
    IDP_RECORD_TOKENS: 'false',
  };
  const overlay = ({ port }) => {
    if (relays) [relays.postgres.target, relays.redis.target] = [port + 1, port + 2];
    provider.target = `http://127.0.0.1:${port + 3}`;
    return overlayFor(rig, lifetimes);
  };
  rig.stack = await launchStack({ replicas: 2, keepsDefaults: true, env, overlay });
  if (relays) await rig.stack.setSecrets(relayedDatabaseUrls(rig));
}

async function moveIn(rig, number) {
  const resident = new Resident(rig, `resident-${number}`, WORKSPACES[number % WORKSPACES.length]);
  await rig.stack.sql(
    `WITH added AS (INSERT INTO reports.users (id) VALUES ($1))
     INSERT INTO reports.members (user_id, workspace_id) VALUES ($1, $2)`,
    [resident.login, resident.workspace],
  );
  await resident.signIn();
  await report(rig, resident);
  return resident;
}

export async function startRig({ ledger, random, lifetimes, withRelays }) {
  const rig = {
    ledger,
    random,
    backend: await Backend.start(),
    provider: await Provider.start(ledger),
    relays: withRelays ? { postgres: await Relay.start(), redis: await Relay.start() } : undefined,
    residents: [],
    revoked: [],
  };
  await launch(rig, lifetimes);
  const { stack } = rig;
  await stack.sql(readFileSync(join(import.meta.dirname, 'witness.sql'), 'utf8'));
  await stack.sql('UPDATE reports.plans SET monthly_quota = NULL, max_active_jobs = 1000');
  await stack.idp.setAccessTokens({ seconds: DELEGATED_TOKEN_SECONDS });
  rig.client = await OAuthClient.registered(stack);
  for (let number = 0; number < RESIDENTS; number++) rig.residents.push(await moveIn(rig, number));
  await visit(rig);
  return rig;
}

/** Runs `act` with a client in a transaction, and rolls that back. */
export async function inTransaction({ stack }, act) {
  const client = new pg.Client(stack.env.STACK_SUPERUSER_URL);
  await client.connect();
  try {
    await client.query('BEGIN');
    return await act(client);
  } finally {
    await client.end();
  }
}
