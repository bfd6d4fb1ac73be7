// What the defaults forbid, and what a change of configuration does to existing connections.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse, stringify } from 'yaml';
import { expectStatus } from './support/http.js';
import {
  certificateAuthority,
  OAuthClient,
  REDIRECT_URI,
  request,
  startStack,
} from './support/index.js';
import {
  assertAccepted,
  assertDead,
  assertError,
  assertWorks,
  listTools,
  newSigner,
  open,
  startSite,
} from './support/oauth-server.js';

const endpoint = (settings) => ({ user_source: 'main', tools: ['reports/*'], ...settings });
const byClaim = (claim) => endpoint({ tenant: { claim } });
const LISTED = { name: 'Listed', redirect_uris: [REDIRECT_URI] };
const APP_URI = 'cursor://app/callback';

/** Each endpoint before and after, named for what becomes of it. */
const ENDED = {
  removed: [endpoint(), null],
  'gains-a-tenant': [endpoint(), byClaim('org_id')],
  'loses-its-tenant': [byClaim('org_id'), endpoint()],
  'gets-another-tenant-claim': [byClaim('org_id'), byClaim('email')],
  'gets-another-subject-claim': [endpoint(), endpoint({ user_source: 'by-email' })],
  'gets-another-issuer': [endpoint(), endpoint({ user_source: 'elsewhere' })],
};
const KEPT = {
  'keeps-its-tenant': [byClaim('org_id'), byClaim('org_id')],
  'loses-tools': [endpoint(), endpoint({ tools: ['reports/get_current_user'] })],
  'gets-a-renamed-source': [endpoint(), endpoint({ user_source: 'renamed' })],
};

function overlayAt(stage, rest) {
  const source = {
    issuer: { env: 'STACK_ISSUER' },
    client_id: 'sign-in',
    client_secret: { env: 'SIGN_IN_SECRET' },
  };
  const endpoints = Object.entries({ ...ENDED, ...KEPT }).map(([name, all]) => [name, all[stage]]);
  return ({ url }) => ({
    user_sources: {
      renamed: source,
      'by-email': { ...source, subject_claim: 'email' },
      elsewhere: { ...source, issuer: `${url}/elsewhere` },
    },
    backends: { reports: { auth: 'none' } },
    endpoints: Object.fromEntries(endpoints),
    ...rest,
  });
}

const site = await startSite();
const stack = await startStack({
  env: { SSL_CERT_FILE: certificateAuthority().file },
  overlay: overlayAt(0, { clients: { kept: LISTED, withdrawn: LISTED } }),
});
const browser = stack.browser();
const named = (clientId) => OAuthClient.discover(stack, { clientId });

async function connect(client) {
  const tokens = await client.tokensFor('alice', { browser });
  await assertWorks(client.resource, tokens);
  return { client, tokens, refresh: () => client.refresh(tokens.refresh_token) };
}

const connections = {};
for (const name of Object.keys({ ...ENDED, ...KEPT })) {
  const resource = `${stack.mcpUrl}/${name}`;
  connections[name] = await connect(await OAuthClient.registered(stack, { resource }));
}
const kept = await connect(await named('kept'));
const withdrawn = await connect(await named('withdrawn'));
const old = await connect(await OAuthClient.registered(stack));
const idle = await connect(await OAuthClient.registered(stack));
const app = await OAuthClient.registered(stack, { redirectUri: APP_URI });
const pending = await open(connections.removed.client);

let change;
const changeConfig = () =>
  (change ??= stack.configure(
    overlayAt(1, {
      clients: { kept: LISTED },
      lifetimes: { connection_max_seconds: 7200, connection_idle_seconds: 3600 },
      oauth: {
        dynamic_registration: false,
        metadata_documents: false,
        redirect_schemes: [],
        private_networks: ['127.0.0.1/32'],
      },
    }),
  ));

// oauth-documents.test.js shows the same site being fetched, once its network is allowed.
test('by default, neither documents nor keys are fetched from loopback', async () => {
  const { url } = site.publish();
  for (const host of ['127.0.0.1', 'localhost', '[::ffff:127.0.0.1]', '2130706433']) {
    const reply = await open(await named(url.replace('127.0.0.1', host)));
    assertError(reply, 400, 'invalid_client', /public/);
  }
  const signer = await newSigner();
  const client = await named();
  const keys = site.serve({ json: signer.jwks });
  await client.register({ token_endpoint_auth_method: 'private_key_jwt', jwks_uri: keys.url });
  const reply = await client.revoke('unknown', await signer.assertion(client));
  assertError(reply, 401, 'invalid_client', /public internet/);
  assert.equal(site.requests.length, 0);
});

test('withdrawing an app scheme stops the clients that registered it', async () => {
  assertAccepted(await open(app));
  await changeConfig();
  assertError(await open(app), 400, 'invalid_redirect_uri', /redirect_schemes/);
});

for (const name of Object.keys(KEPT)) {
  test(`connections go on when their endpoint ${name.replaceAll('-', ' ')}`, async () => {
    await changeConfig();
    const { client, tokens, refresh } = connections[name];
    await assertWorks(client.resource, tokens);
    await assertWorks(client.resource, expectStatus(await refresh(), 200));
  });
}

for (const name of Object.keys(ENDED).filter((one) => ENDED[one][1])) {
  test(`connections end when their endpoint ${name.replaceAll('-', ' ')}`, async () => {
    await changeConfig();
    const { client, tokens, refresh } = connections[name];
    await assertDead(client.resource, tokens);
    assertError(await refresh(), 400, 'invalid_grant');
  });
}

test('connections and pending requests end when their endpoint is removed', async () => {
  await changeConfig();
  const { client, tokens, refresh } = connections.removed;
  assert.equal((await listTools(client.resource, tokens.access_token)).status, 404);
  await assertDead(stack.mcpUrl, tokens);
  assertError(await refresh(), 400, 'invalid_grant');
  assert.equal((await browser.open(pending.headers.location)).status, 410);
});

test('taking a client off the list stops its tokens at once', async () => {
  await changeConfig();
  await assertWorks(stack.mcpUrl, kept.tokens);
  await assertDead(stack.mcpUrl, withdrawn.tokens);
  assertError(await withdrawn.refresh(), 401, 'invalid_client');
});

test('shorter lifetimes apply to existing connections at their next refresh', async () => {
  await changeConfig();
  const move = ({ client }, column, interval) =>
    stack.sql(
      `UPDATE gateway.connections SET ${column} = now() - $2::interval WHERE client_id = $1`,
      [client.clientId, interval],
    );
  await move(kept, 'created_at', '90 minutes');
  await move(old, 'created_at', '2 hours');
  await move(idle, 'refreshed_at', '1 hour');
  expectStatus(await kept.refresh(), 200);
  assertError(await old.refresh(), 400, 'invalid_grant');
  assertError(await idle.refresh(), 400, 'invalid_grant');
});

test('registration and documents can be turned off, and the metadata says so', async () => {
  await changeConfig();
  const client = await named(site.publish().url);
  assert.equal(client.metadata.registration_endpoint, undefined);
  assert.equal(client.metadata.client_id_metadata_document_supported, false);
  assertError(await open(client), 400, 'invalid_client', /does not accept them/);
  assert.equal(site.requests.length, 0);
  const json = { redirect_uris: [REDIRECT_URI] };
  assertError(await request(`${stack.url}/oauth/register`, { json }), 404, 'not_found');
  assertAccepted(await open(old.client));
});

test('a listed client with an unsafe redirect URI stops start-up, by line', () => {
  const clients = { unsafe: { ...LISTED, redirect_uris: ['http://app.invalid/callback'] } };
  const { output, status } = gatewayWith({ clients });
  assert.equal(status, 1);
  assert.match(output, /\.yaml:\d+.*A redirect URI must use https/);
});

test('a sign-in cannot begin at an issuer that does not answer', async () => {
  await changeConfig();
  const begin = (name) => stack.browser().open(connections[name].client.begin().url);
  assert.equal((await begin('keeps-its-tenant')).status, 200);
  assert.match(String(await begin('gets-another-issuer')), /^503 .*temporarily_unavailable/);
});

test('with several endpoints and no default, a request must name its resource', async () => {
  const { client } = connections['keeps-its-tenant'];
  assertAccepted(await open(client, { resource: undefined }));
  const { endpoints, ...rest } = overlayAt(1)(stack);
  await stack.configure({ ...rest, endpoints: { ...endpoints, default: null } });
  assertAccepted(await open(client));
  const { headers } = await open(client, { resource: undefined });
  assert.equal(new URL(headers.location).searchParams.get('error'), 'invalid_target');
});

/** Runs a gateway that is expected not to start, on the stack's config with keys replaced. */
function gatewayWith(keys) {
  const file = join(stack.dir, 'faulty.yaml');
  const config = parse(readFileSync(stack.env.TENANTGATE_CONFIG, 'utf8'));
  writeFileSync(file, stringify({ ...config, ...keys }));
  const listeners = ['PUBLIC', 'INTERNAL', 'OPS'].map((name) => [
    `LISTEN_${name}`,
    `127.0.0.1:${stack.sparePort()}`,
  ]);
  const env = { ...stack.env, ...Object.fromEntries(listeners), TENANTGATE_CONFIG: file };
  const options = { env, encoding: 'utf8', timeout: 30_000 };
  const { status, stdout, stderr } = spawnSync(join(stack.env.STACK_BIN, 'gateway'), options);
  return { status, output: stdout + stderr };
}
