// How a client finds the OAuth server, what a token is good for, and which routes it can reach.
import assert from 'node:assert/strict';
import { randomBytes, randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import * as secondSdk from '@modelcontextprotocol/client';
import * as firstSdk from '@modelcontextprotocol/sdk/client/auth.js';
import { expectStatus } from './support/http.js';
import { McpCaller, OAuthClient, request, startStack } from './support/index.js';
import {
  A_REPORT,
  ALL_SCOPES,
  assertAccepted,
  assertDead,
  assertError,
  assertWorks,
  asVerifier,
  challengeOf,
  listTools,
  open,
} from './support/oauth-server.js';

const stack = await startStack({
  overlay: { endpoints: { other: { user_source: 'main', tools: ['reports/*'] } } },
});
const otherUrl = `${stack.mcpUrl}/other`;
const browser = stack.browser();
const client = await OAuthClient.registered(stack);
const tokensWith = (params) => client.tokensFor('alice', { browser, params });
const get = async (path) => expectStatus(await request(stack.url + path), 200);

test('the server metadata says what the server does', async () => {
  const metadata = await get('/.well-known/oauth-authorization-server');
  const methods = ['none', 'client_secret_basic', 'client_secret_post', 'private_key_jwt'];
  assert.deepEqual(metadata, {
    ...metadata,
    issuer: stack.url,
    authorization_endpoint: `${stack.url}/oauth/authorize`,
    token_endpoint: `${stack.url}/oauth/token`,
    revocation_endpoint: `${stack.url}/oauth/revoke`,
    registration_endpoint: `${stack.url}/oauth/register`,
    scopes_supported: ['tools:read', 'tools:write'],
    response_types_supported: ['code'],
    grant_types_supported: ['authorization_code', 'refresh_token'],
    code_challenge_methods_supported: ['S256'],
    token_endpoint_auth_methods_supported: methods,
    authorization_response_iss_parameter_supported: true,
    client_id_metadata_document_supported: true,
  });
  const algorithms = metadata.token_endpoint_auth_signing_alg_values_supported;
  assert.ok(algorithms.includes('RS256'));
  assert.doesNotMatch(algorithms.join(), /none|HS/);
});

test('the server metadata is the same in every place where clients look', async () => {
  for (const name of ['oauth-authorization-server', 'openid-configuration']) {
    const root = `/.well-known/${name}`;
    const expected = { ...(await get(root)), ...client.metadata };
    for (const path of ['', '/mcp', '/mcp/', '/mcp/other', '/mcp/other/']) {
      assert.deepEqual(await get(root + path), expected, root + path);
    }
    for (const path of ['/mcp', '/mcp/other']) assert.deepEqual(await get(path + root), expected);
  }
  const { jwks_uri: keys } = await get('/.well-known/openid-configuration');
  assert.equal((await request(keys)).json.keys[0].use, 'sig');
});

test('each endpoint has resource metadata in every form, and no other path does', async () => {
  const name = '/.well-known/oauth-protected-resource';
  const forms = {
    [name]: stack.mcpUrl,
    [`${name}/mcp`]: stack.mcpUrl,
    [`/mcp${name}`]: stack.mcpUrl,
    [`${name}/mcp/other`]: otherUrl,
    [`/mcp/other${name}`]: otherUrl,
  };
  for (const [path, resource] of Object.entries(forms)) {
    assert.deepEqual(await get(path), {
      resource,
      authorization_servers: [stack.url],
      scopes_supported: ['tools:read', 'tools:write'],
      bearer_methods_supported: ['header'],
      resource_name: 'Example Reports',
    });
  }
  assertError(await request(`${stack.url}${name}/mcp/missing`), 404, 'not_found');
  assert.equal((await listTools(`${stack.mcpUrl}/missing`)).status, 404);
});

for (const [name, sdk] of Object.entries({ 'sdk 1.x': firstSdk, 'client 2.x': secondSdk })) {
  test(`${name} discovers and accepts every document`, async () => {
    for (const url of [stack.mcpUrl, otherUrl, `${otherUrl}/`]) {
      const challenge = sdk.extractWWWAuthenticateParams(await fetch(url, { method: 'POST' }));
      assert.equal(challenge.scope, ALL_SCOPES);
      for (const options of [challenge, {}]) {
        const found = await sdk.discoverOAuthProtectedResourceMetadata(url, options);
        assert.equal((await sdk.selectResourceURL(url, {}, found)).href, found.resource);
        assert.deepEqual(found.authorization_servers, [stack.url]);
      }
    }
    const onlyOpenId = (url, init) =>
      String(url).includes('openid') ? fetch(url, init) : new Response('', { status: 404 });
    for (const fetchFn of [fetch, onlyOpenId]) {
      const metadata = await sdk.discoverAuthorizationServerMetadata(stack.url, { fetchFn });
      assert.equal(metadata.token_endpoint, client.metadata.token_endpoint);
      assert.equal('jwks_uri' in metadata, fetchFn === onlyOpenId);
    }
  });
}

test('no URL is built from a request header', async () => {
  const host = 'elsewhere.invalid';
  const headers = { host, 'x-forwarded-host': host, 'x-forwarded-proto': 'https' };
  const replies = [
    await request(`${stack.url}/.well-known/oauth-authorization-server`, { headers }),
    await request(`${stack.url}/.well-known/oauth-protected-resource`, { headers }),
    await request(stack.mcpUrl, { headers }),
    await open(client, {}, headers),
  ];
  for (const { headers: sent, text } of replies) {
    assert.ok((JSON.stringify(sent) + text).includes(stack.url));
    assert.ok(!(JSON.stringify(sent) + text).includes(host));
  }
});

test('the challenge names an error only if a token came', async () => {
  const bare = {
    resource_metadata: `${stack.url}/.well-known/oauth-protected-resource/mcp/other`,
    scope: ALL_SCOPES,
  };
  const anonymous = await listTools(otherUrl);
  assert.deepEqual([anonymous.status, challengeOf(anonymous)], [401, bare]);
  for (const token of ['x', `tg_at_${'A'.repeat(43)}`, `tg_at_${'A'.repeat(8000)}`, 'tg_at_"\\']) {
    const reply = await listTools(otherUrl, token);
    const challenge = challengeOf(reply);
    assert.equal(reply.status, 401);
    assert.deepEqual(challenge, { ...challenge, ...bare, error: 'invalid_token' });
  }
});

test('only an access token will do, and only in the Authorization header', async () => {
  const authorization = await client.authorize('alice', { browser });
  const tokens = expectStatus(await client.exchange(authorization), 200);
  const { access_token: token } = tokens;
  const withHeaders = (headers) => new McpCaller(stack.mcpUrl).send('tools/list', {}, headers);
  assert.equal((await withHeaders({ authorization: `bearer ${token}` })).status, 200);

  assert.equal((await withHeaders({ cookie: `access_token=${token}` })).status, 401);
  assert.equal((await listTools(`${stack.mcpUrl}?access_token=${token}`)).status, 401);
  for (const other of [tokens.refresh_token, authorization.code, token.slice(0, -1)]) {
    await assertDead(stack.mcpUrl, { access_token: other });
  }
  assertError(await client.refresh(token), 400, 'invalid_grant');
  assertError(await client.exchange({ ...authorization, code: token }), 400, 'invalid_grant');
});

test('a token of one endpoint is refused at another, cached or not', async () => {
  for (const [resource, elsewhere] of [
    [stack.mcpUrl, otherUrl],
    [otherUrl, stack.mcpUrl],
  ]) {
    const bound = await OAuthClient.registered(stack, { resource });
    const tokens = await bound.tokensFor('alice', { browser });
    await assertDead(elsewhere, tokens);
    await assertWorks(resource, tokens);
    await assertDead(elsewhere, tokens);
  }
});

test('neither a code nor a refresh token can be moved to another endpoint', async () => {
  const moved = { resource: otherUrl };
  const authorization = await client.authorize('alice', { browser });
  assertError(await client.exchange(authorization, moved), 400, 'invalid_target');
  const tokens = expectStatus(await client.exchange(authorization), 200);
  assertError(await client.refresh(tokens.refresh_token, moved), 400, 'invalid_target');
  await assertWorks(stack.mcpUrl, expectStatus(await client.refresh(tokens.refresh_token), 200));
});

test('every spelling of a resource means the same endpoint', async () => {
  const shouted = stack.url.toUpperCase();
  const spellings = [
    [stack.mcpUrl, [`${stack.mcpUrl}/`, `${stack.mcpUrl}/default`, `${shouted}/mcp`]],
    [otherUrl, [`${otherUrl}/`, `${shouted}/mcp/other`, `${otherUrl}?from=directory`]],
  ];
  for (const [url, resources] of spellings) {
    const plain = await OAuthClient.registered(stack, { resource: url });
    for (const resource of resources) {
      const tokens = await plain.tokensFor('alice', { browser, params: { resource } });
      await assertWorks(url, tokens);
      await assertWorks(resource, tokens);
    }
  }
});

test('a resource that is not one endpoint of this server is invalid_target', async () => {
  assertAccepted(await open(client));
  for (const resource of [
    `${stack.mcpUrl}/missing`,
    `${stack.mcpUrl}/OTHER`,
    `${stack.mcpUrl}/other/../default`,
    `${stack.mcpUrl}x`,
    `${stack.mcpUrl}#part`,
    `${stack.url}/api`,
    stack.mcpUrl.replace('http:', 'https:'),
    stack.mcpUrl.replace('//', '//user@'),
    'http://localhost/mcp',
    '/mcp',
    [stack.mcpUrl, otherUrl],
  ]) {
    const { headers } = await open(client, { resource });
    assert.equal(new URL(headers.location).searchParams.get('error'), 'invalid_target', resource);
  }
});

const startReport = ({ access_token: token }) =>
  new McpCaller(stack.mcpUrl, { token }).send('tools/call', {
    name: 'start_report',
    arguments: A_REPORT,
  });

async function assertMayWrite(tokens) {
  assert.equal(tokens.scope, ALL_SCOPES);
  assert.ok(expectStatus(await startReport(tokens), 200).result.structuredContent.report_id);
}

async function assertMayOnlyRead(tokens) {
  assert.equal(tokens.scope, 'tools:read');
  const mcp = new McpCaller(stack.mcpUrl, { token: tokens.access_token });
  assert.equal((await mcp.value('get_current_user')).user_id, 'alice');
  const reply = await startReport(tokens);
  const { error, scope, resource_metadata: metadata } = challengeOf(reply);
  assert.deepEqual([reply.status, error, scope], [403, 'insufficient_scope', ALL_SCOPES]);
  assert.equal((await request(metadata)).json.resource, stack.mcpUrl);
}

test('a read-only connection gets insufficient_scope, and cannot refresh its way up', async () => {
  await assertMayWrite(await tokensWith({ scope: ALL_SCOPES }));
  const authorization = await client.authorize('alice', {
    browser,
    params: { scope: 'tools:read' },
  });
  const tokens = expectStatus(await client.exchange(authorization, { scope: ALL_SCOPES }), 200);
  await assertMayOnlyRead(tokens);
  await assertMayOnlyRead((await client.refresh(tokens.refresh_token, { scope: ALL_SCOPES })).json);
});

test('writing includes reading, and a refresh can narrow one token only', async () => {
  const tokens = await tokensWith({ scope: 'tools:write' });
  const narrow = (await client.refresh(tokens.refresh_token, { scope: 'tools:read' })).json;
  await assertMayOnlyRead(narrow);
  await assertMayWrite((await client.refresh(narrow.refresh_token)).json);
});

// Read from the route table, so that a new route cannot go untested.
const routes = readFileSync(new URL('../../services/gateway/routes.c', import.meta.url), 'utf8');
const INTERNAL_ROUTES = [...routes.matchAll(/\{"(\w+)", "(\/(?:internal|admin)\/[^"]*)"/g)];

test('every internal route needs the key of its caller', async () => {
  assert.ok(INTERNAL_ROUTES.length >= 5);
  const { TENANTGATE_VERIFIER_TO_GATEWAY_KEY: key } = stack.env;
  const wrongKeys = [
    undefined,
    randomBytes(32).toString('base64'),
    key.slice(0, 20),
    stack.env.TENANTGATE_VERIFIER_TO_BROKER_KEY,
    stack.env.TENANTGATE_GATEWAY_TO_BROKER_KEY,
    stack.env.TENANTGATE_GATEWAY_KEYS,
    (await tokensWith()).access_token,
  ];
  for (const [, method, path] of INTERNAL_ROUTES) {
    const send = (bearer) =>
      request(stack.address('gateway', 'internal') + path, { method, bearer, json: {} });
    assert.match((await send(key)).json.error.message, /The member \w+ must be text/, path);
    for (const wrong of wrongKeys) assert.equal((await send(wrong)).status, 401, path);
  }
});

test('no internal route is behind the front door or the public listener, key or not', async () => {
  const bearer = stack.env.TENANTGATE_VERIFIER_TO_GATEWAY_KEY;
  for (const origin of [stack.url, stack.address('gateway', 'public')]) {
    for (const [, method, route] of INTERNAL_ROUTES) {
      for (const path of [route, `/oauth/..${route}`, `/mcp/%2e%2e${route}`]) {
        const reply = await request(origin, { method, path, bearer, json: {} });
        assert.ok([400, 404].includes(reply.status), `${path}: ${reply.status}`);
        assert.doesNotMatch(reply.text, /The member/);
      }
    }
    for (const path of ['/metrics', '/healthz']) {
      assert.equal((await request(origin + path)).status, 404);
    }
  }
});

test('a request is completed once, for the user of its own source who approved it', async () => {
  const userOf = async (subject, issuer = stack.env.STACK_ISSUER) =>
    (await asVerifier(stack, 'sign-ins', { issuer, subject_claim: 'sub', subject })).json.user_id;
  const [alice, bob] = [await userOf('alice'), await userOf('bob')];
  const id = assertAccepted(await open(client));
  const step = async (name, user) =>
    (await asVerifier(stack, `authorizations/${name}`, { id, user_id: user, claims: {} })).status;

  assert.equal(await step('complete', alice), 410);
  assert.equal(await step('approve', 'alice'), 400);
  assert.equal(await step('approve', randomUUID()), 403);
  assert.equal(await step('approve', await userOf('alice', 'https://login.invalid')), 403);
  assert.equal(await step('approve', alice), 200);
  for (const name of ['approve', 'deny', 'complete']) assert.equal(await step(name, bob), 410);
  assert.equal(await step('complete', alice), 200);
  for (const name of ['show', 'deny', 'complete']) assert.equal(await step(name, alice), 410);
});
