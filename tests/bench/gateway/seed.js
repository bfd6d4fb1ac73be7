// Users written straight into Postgres, as copies of one who has signed in and made a request.
import { createCipheriv, createDecipheriv, createHash, hkdfSync, randomBytes, randomUUID } from 'node:crypto';
import { signIn } from '../../e2e/support/oauth.js';

const BATCH = 5000;
const [SALT_BYTES, KEY_BYTES, NONCE_BYTES, TAG_BYTES] = [24, 32, 12, 16];
const SEALED_TO = ['user_id', 'tenant', 'tenant_claim', 'provider', 'issuer', 'client_id', 'resource', 'scopes', 'tied_by'];

const digest = (token) => createHash('sha256').update(token).digest('base64url');
const randomText = (length) => randomBytes(length).toString('base64url').slice(0, length);

/** Seals and opens a grant's tokens as common/crypto/keyring.c does. */
function vaultOf(stack) {
  const key = Buffer.from(stack.env.TENANTGATE_VAULT_KEYS.split(',')[0], 'base64url');
  const keyId = createHash('sha256').update(key).digest('hex').slice(0, 8);

  function start(create, grant, salt) {
    const derived = Buffer.from(hkdfSync('sha256', key, salt, 'tenantgate seal 1', KEY_BYTES + NONCE_BYTES));
    const context = ['grant', ...SEALED_TO.map((column) => grant[column])];
    const cipher = create('aes-256-gcm', derived.subarray(0, KEY_BYTES), derived.subarray(KEY_BYTES));
    return cipher.setAAD(Buffer.from(context.map((part) => `${Buffer.byteLength(part)}:${part}`).join('')));
  }

  return {
    seal(grant, tokens) {
      const salt = randomBytes(SALT_BYTES);
      const cipher = start(createCipheriv, grant, salt);
      const box = [salt, cipher.update(JSON.stringify(tokens)), cipher.final(), cipher.getAuthTag()];
      return `${keyId}.${Buffer.concat(box).toString('base64url')}`;
    },
    open(grant) {
      const box = Buffer.from(grant.sealed_tokens.split('.')[1], 'base64url');
      const cipher = start(createDecipheriv, grant, box.subarray(0, SALT_BYTES)).setAuthTag(box.subarray(-TAG_BYTES));
      return JSON.parse(Buffer.concat([cipher.update(box.subarray(SALT_BYTES, -TAG_BYTES)), cipher.final()]));
    },
  };
}

/** By table, in an order that suits the foreign keys. */
async function rowsBehind(stack, token) {
  const row = async (table, column, value) =>
    (await stack.sql(`SELECT to_jsonb(t) AS row FROM ${table} t WHERE ${column} = $1`, [value]))[0].row;
  const accessToken = await row('gateway.access_tokens', 'digest', digest(token));
  const connection = await row('gateway.connections', 'id', accessToken.connection_id);
  return {
    'gateway.users': await row('gateway.users', 'id', connection.user_id),
    'gateway.connections': connection,
    'gateway.access_tokens': accessToken,
    'broker.grants': await row('broker.grants', 'user_id', connection.user_id),
  };
}

/** Adds a copy of the model for each of `changes`, which all name the same columns. */
function insertCopies(stack, table, model, changes) {
  const columns = Object.keys(model);
  const values = columns.map((column) => `${column in changes[0] ? 'own' : 'model'}.${column}`);
  return stack.sql(
    `INSERT INTO ${table} (${columns}) SELECT ${values}
     FROM json_populate_record(NULL::${table}, $1) model, json_populate_recordset(NULL::${table}, $2) own`,
    [JSON.stringify(model), JSON.stringify(changes)],
  );
}

/** Returns their access tokens, and the length of a delegated one. Every token is as long as a real one. */
export async function seedUsers(stack, count) {
  const model = await signIn(stack, 'model-user');
  await model.mcp.tools();
  const real = model.tokens.access_token;
  const models = await rowsBehind(stack, real);
  const vault = vaultOf(stack);
  const delegated = vault.open(models['broker.grants']);
  const tokens = [];

  function newUser() {
    const [userId, connectionId] = [randomUUID(), randomUUID()];
    const token = `tg_at_${randomText(real.length - 'tg_at_'.length)}`;
    const own = Object.fromEntries(Object.entries(delegated).map(([name, { length }]) => [name, randomText(length)]));
    tokens.push(token);
    return {
      'gateway.users': { id: userId, subject: `seeded-${userId}` },
      'gateway.connections': { id: connectionId, user_id: userId, code_digest: userId, family_digest: connectionId },
      'gateway.access_tokens': { digest: digest(token), connection_id: connectionId },
      'broker.grants': { user_id: userId, sealed_tokens: vault.seal({ ...models['broker.grants'], user_id: userId }, own) },
    };
  }

  while (tokens.length < count) {
    const users = Array.from({ length: Math.min(BATCH, count - tokens.length) }, newUser);
    for (const [table, model] of Object.entries(models))
      await insertCopies(stack, table, model, users.map((user) => user[table]));
  }
  // Or autovacuum and the checkpointer would tidy up after the seeding while calls are measured.
  for (const sql of [`VACUUM ANALYZE ${Object.keys(models)}`, 'CHECKPOINT'])
    await stack.sql(sql, [], stack.env.STACK_SUPERUSER_URL);
  // Sorted, so that their order has nothing to do with that of the rows.
  return { tokens: tokens.toSorted(), delegatedBytes: delegated.access_token.length };
}
