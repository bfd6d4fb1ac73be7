// Which credentials report-api accepts.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { test } from 'node:test';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { startDouble, startStack } from './support/index.js';
import { assertRefused, ReportCaller, runService } from './support/reports.js';

const stack = await startStack();
const me = (token, options) => new ReportCaller(stack.env.STACK_REPORT_API_URL, token).me(options);
const accessToken = async (...args) => (await stack.idp.tokensFor(...args)).access_token;
const randomToken = (prefix = '') => prefix + randomBytes(32).toString('base64url');

function assertAlice(reply) {
  assert.deepEqual([reply.status, reply.json.user_id], [200, 'alice'], reply.text);
}

function assertInvalid(reply) {
  assertRefused(reply, 401, 'UNAUTHENTICATED');
  assert.equal(reply.headers['www-authenticate'], 'Bearer realm="reports", error="invalid_token"');
}

function assertGrantDenied(reply) {
  assertRefused(reply, 403, 'OAUTH_GRANT_DENIED');
  assert.match(reply.headers['www-authenticate'], /error="insufficient_scope", scope="profile"/);
}

const assertOutage = (reply) => assertRefused(reply, 503, 'SERVICE_UNAVAILABLE');

test('a request without a bearer token is told how to authenticate', async () => {
  for (const headers of [{}, { authorization: 'Basic YWxpY2U6' }, { cookie: 'session=alice' }]) {
    const reply = await me(undefined, { headers });
    assertRefused(reply, 401, 'UNAUTHENTICATED');
    assert.equal(reply.headers['www-authenticate'], 'Bearer realm="reports"');
  }
});

for (const format of ['jwt', 'opaque']) {
  test(`only an access token with the client and the scope will do: ${format}`, async (t) => {
    await stack.idp.setAccessTokens({ format });
    t.after(() => stack.idp.setAccessTokens({ format: 'jwt' }));
    const tokens = await stack.idp.tokensFor('alice');
    assert.equal(tokens.access_token.includes('.'), format === 'jwt');
    assertAlice(await me(tokens.access_token));

    const { json } = await stack.idp.post('/token/introspection', { token: tokens.refresh_token });
    assert.deepEqual(json, { ...json, active: true, client_id: 'report-api', sub: 'alice' });
    assertInvalid(await me(tokens.refresh_token));
    assertInvalid(await me(tokens.id_token));
    assertInvalid(await me(randomToken()));
    assertGrantDenied(await me(await accessToken('alice', { scope: 'openid email' })));
    assertGrantDenied(await me(await accessToken('alice', { client: 'sign-in' })));
  });
}

test('a revoked opaque token is refused on the next call', async (t) => {
  await stack.idp.setAccessTokens({ format: 'opaque' });
  t.after(() => stack.idp.setAccessTokens({ format: 'jwt' }));
  const token = await accessToken('alice');
  assertAlice(await me(token));
  assert.equal((await stack.idp.post('/token/revocation', { token })).status, 200);
  assertInvalid(await me(token));
});

test('a new signing key is learned, and a withdrawn one is refused', async () => {
  const [first, kept, dropped] = await Promise.all([1, 2, 3].map(() => accessToken('alice')));
  assertAlice(await me(first));
  await stack.idp.rotateKeys();
  assertAlice(await me(await accessToken('alice')));
  assertAlice(await me(kept));
  await stack.idp.rotateKeys({ dropOld: true });
  assertAlice(await me(await accessToken('alice')));
  assertInvalid(await me(dropped));
});

test('a provider outage is never a 401', async () => {
  const [used, unused] = await Promise.all([1, 2].map(() => accessToken('alice')));
  await stack.idp.setAccessTokens({ format: 'opaque' });
  const opaque = await accessToken('alice');
  assertAlice(await me(used));
  assertAlice(await me(opaque));

  await stack.stop('idp');
  assertAlice(await me(unused)); // The keys are cached,
  assertOutage(await me(opaque));
  await stack.restart('report-api');
  assertOutage(await me(unused)); // and now they are not.

  await stack.start('idp');
  assertAlice(await me(unused));
  assertAlice(await me(opaque));
});

test('no token is logged', async () => {
  const issued = await stack.idp.issued();
  const log = stack.logText('report-api');
  assert.ok(issued.length > 20 && log.includes('UNAUTHENTICATED'));
  for (const token of issued) assert.ok(!log.includes(token));
});

const keys = await generateKeyPair('ES256');
const published = { keys: [{ ...(await exportJWK(keys.publicKey)), kid: 'key' }] };
const GRANT = { sub: 'alice', client_id: 'hosted', scope: 'openid profile' };

/** Another report-api, on a hosted provider whose tokens and replies the test writes. */
async function withHostedProvider(t, variables = {}) {
  let introspection;
  let keySet = { json: published };
  const provider = await startDouble(({ path }) => {
    if (path === '/introspect') return introspection;
    if (path === '/keys') return keySet;
    const json = {
      issuer: provider.url,
      authorization_endpoint: `${provider.url}/authorize`,
      token_endpoint: `${provider.url}/token`,
      introspection_endpoint: `${provider.url}/introspect`,
      jwks_uri: `${provider.url}/keys`,
    };
    return { json };
  });
  t.after(provider.close);
  const address = `127.0.0.1:${stack.sparePort()}`;
  await runService(stack, t, 'report-api', {
    LISTEN_PUBLIC: address,
    REPORT_API_DATABASE_URL: stack.env.REPORT_API_DATABASE_URL,
    REPORT_API_ISSUER: provider.url,
    REPORT_API_CLIENT_ID: 'hosted',
    ...variables,
  });
  const caller = (token) => new ReportCaller(`http://${address}`, token);

  async function sign(claims = {}, header = {}, key = keys.privateKey) {
    const usual = { ...GRANT, iss: provider.url, exp: Math.floor(Date.now() / 1000) + 600 };
    const jwt = new SignJWT({ ...usual, ...claims });
    return jwt.setProtectedHeader({ alg: 'ES256', kid: 'key', typ: 'at+jwt', ...header }).sign(key);
  }
  return {
    caller,
    sign,
    jwt: async (...args) => caller(await sign(...args)).me(),
    opaque(token, claims, status = 200) {
      introspection = { status, json: { active: true, ...GRANT, ...claims } };
      return caller(token).me();
    },
    serveKeys: (status) => (keySet = { ...keySet, status }),
    introspections: () => provider.requests.filter(({ path }) => path === '/introspect').length,
  };
}

test("JWTs in other providers' dialects, with no client secret and no Redis", async (t) => {
  const { caller, sign, jwt, opaque, introspections, serveKeys } = await withHostedProvider(t);
  serveKeys(500);
  assertOutage(await jwt());
  serveKeys(200);
  assert.equal((await caller(await sign()).report('team-red')).status, 'completed');
  assertAlice(await jwt({}, { typ: 'application/at+jwt' }));
  assertAlice(await jwt({ scope: undefined, scp: ['email', 'profile'] }));
  assertAlice(await jwt({ scope: undefined, scp: 'profile email' }));
  assertAlice(await jwt({ client_id: undefined, azp: 'hosted' }));

  assertInvalid(await jwt({}, { typ: 'JWT' }));
  assertInvalid(await jwt({}, {}, (await generateKeyPair('ES256')).privateKey));
  assertInvalid(await jwt({ exp: 1 }));
  assertInvalid(await jwt({ iss: stack.url }));
  assertInvalid(await jwt({ sub: undefined }));
  assertInvalid(await jwt({ cnf: { jkt: 'thumbprint' } }));
  assertGrantDenied(await jwt({ client_id: 'another', azp: 'hosted' }));
  assertGrantDenied(await jwt({ client_id: undefined }));
  assertGrantDenied(await jwt({ scope: 'profiles' }));

  assertInvalid(await opaque(randomToken(), { token_type: 'Bearer' }));
  assert.equal(introspections(), 0);
});

test("introspection must vouch for an access token, and sees nobody else's", async (t) => {
  const { opaque, introspections } = await withHostedProvider(t, {
    REPORT_API_CLIENT_SECRET: randomToken(),
  });
  const bearer = { token_type: 'bearer' };
  assertAlice(await opaque(randomToken(), bearer));
  assertAlice(await opaque(`tg_${randomToken().slice(3)}`, bearer));
  assertInvalid(await opaque(randomToken(), {}));
  assertInvalid(await opaque(randomToken(), { ...bearer, active: false }));
  assertInvalid(await opaque(randomToken(), { ...bearer, token_use: 'refresh_token' }));
  assertOutage(await opaque(randomToken(), { ...bearer, active: 'true' }));
  for (const status of [401, 429, 500]) assertOutage(await opaque(randomToken(), bearer, status));

  const before = introspections();
  for (const token of [randomToken('tg_'), randomToken('tg_at_'), 'a=b; c', 'x'.repeat(4097)]) {
    assertInvalid(await opaque(token, bearer));
  }
  assert.equal(introspections(), before);
});

test('a prefix and an audience narrow what is accepted', async (t) => {
  const { jwt, opaque, introspections } = await withHostedProvider(t, {
    REPORT_API_CLIENT_SECRET: randomToken(),
    REPORT_API_OPAQUE_PREFIX: 'oat_',
    REPORT_API_AUDIENCE: 'reports',
  });
  assertAlice(await opaque(randomToken('oat_'), { aud: 'reports' }));
  assertInvalid(await opaque(randomToken('ort_'), { aud: 'reports' }));
  assert.equal(introspections(), 1);
  assertInvalid(await opaque(randomToken('oat_'), {}));
  assertAlice(await jwt({ aud: ['billing', 'reports'] }));
  assertInvalid(await jwt({ aud: 'billing' }));
});

test('settings name the claims of tokens that do not follow RFC 9068', async (t) => {
  const { jwt } = await withHostedProvider(t, {
    REPORT_API_ACCESS_TOKEN_CLAIM: 'aud=api://reports',
    REPORT_API_SUBJECT_CLAIM: 'oid',
    REPORT_API_CLIENT_CLAIM: 'appid',
    REPORT_API_SCOPE: 'reports.use',
  });
  const usual = { aud: 'api://reports', sub: 'bob', oid: 'alice', appid: 'hosted' };
  const asEntra = (claims) => jwt({ ...usual, scp: 'a reports.use', ...claims }, { typ: 'JWT' });
  assertAlice(await asEntra());
  assertAlice(await asEntra({ aud: ['other', 'api://reports'] }));
  assertInvalid(await asEntra({ aud: 'hosted' }));
  assertInvalid(await asEntra({ oid: undefined }));
  for (const claims of [{ appid: 'another' }, { appid: undefined }, { scp: 'profile' }]) {
    const reply = await asEntra(claims);
    assertRefused(reply, 403, 'OAUTH_GRANT_DENIED');
    assert.match(reply.headers['www-authenticate'], /scope="reports.use"$/);
  }
});

test('a setting that would let the wrong tokens in, or spoil a header, stops report-api', () => {
  const program = join(stack.env.STACK_BIN, 'report-api');
  const usual = { REPORT_API_ISSUER: stack.url, REPORT_API_CLIENT_ID: 'hosted' };
  for (const [name, value, reason] of [
    ['REPORT_API_ACCESS_TOKEN_CLAIM', 'aud=hosted', /something that ID tokens lack/],
    ['REPORT_API_ACCESS_TOKEN_CLAIM', `iss=${stack.url}`, /something that ID tokens lack/],
    ['REPORT_API_ACCESS_TOKEN_CLAIM', 'token_use', /must be NAME=VALUE/],
    ['REPORT_API_SCOPE', 'a"b', /must be one scope/],
    ['REPORT_API_ISSUER', 'http://issuer.invalid', /must be an https URL, or http on loopback/],
    ['REPORT_API_ISSUER_INTERNAL_URL', 'ftp://issuer.invalid', /must be an http or https URL/],
  ]) {
    const env = { ...usual, LISTEN_OPS: '127.0.0.1:0', [name]: value };
    const { status, stdout, stderr } = spawnSync(program, { env, encoding: 'utf8' });
    assert.notEqual(status, 0);
    assert.match(stdout + stderr, reason);
  }
});
