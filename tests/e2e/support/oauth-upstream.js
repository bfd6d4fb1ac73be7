// MCP servers that speak MCP authorization, and an authorization server from the official SDK.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { InvalidGrantError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import { createOAuthMetadata, mcpAuthRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { startUpstream } from './upstream.js';

/** What `tenantgate lock` lists these servers with. */
export const LOCK_CREDENTIAL = 'Bearer for-the-lock';

function newProvider(server) {
  const codes = new Map();
  const { refreshTokens } = server;

  function issue(grant, client, resource) {
    if (grant?.clientId !== client.client_id || grant.resource !== resource?.href)
      throw new InvalidGrantError('for another client or resource');
    const tokens = { access_token: randomUUID(), refresh_token: randomUUID() };
    server.accessTokens.set(tokens.access_token, grant);
    refreshTokens.set(tokens.refresh_token, grant);
    return { ...tokens, token_type: 'Bearer', expires_in: 3600 };
  }

  return {
    clientsStore: {
      getClient: (id) => server.findClient(id),
      registerClient(client) {
        server.registrations.push(client);
        server.clients.set(client.client_id, client);
        return client;
      },
    },
    async authorize(client, { redirectUri, state, codeChallenge, resource, scopes }, response) {
      const code = randomUUID();
      const grant = { clientId: client.client_id, resource: resource?.href, scopes };
      codes.set(code, { ...grant, codeChallenge });
      response.redirect(`${redirectUri}?${new URLSearchParams({ code, state, iss: server.issuer })}`);
    },
    async challengeForAuthorizationCode(client, code) {
      if (!codes.has(code)) throw new InvalidGrantError('no such code');
      return codes.get(code).codeChallenge;
    },
    exchangeAuthorizationCode: async (client, code, verifier, redirectUri, resource) =>
      issue(codes.get(code), client, resource),
    exchangeRefreshToken: async (client, token, scopes, resource) =>
      issue(refreshTokens.get(token), client, resource),
    async revokeToken(client, { token }) {
      for (const tokens of [server.accessTokens, refreshTokens]) tokens.delete(token);
    },
  };
}

/**
 * It approves everyone at once, and does not keep the process alive. `metadata` is added to its own,
 * and `registration` to the SDK's options for that.
 * Returns {origin, issuer, clients, registrations, accessTokens, refreshTokens, paths, findClient},
 * where `paths` has one entry for each request, and findClient(id) may be replaced.
 */
export async function startAuthorizationServer(metadata = {}, registration = {}) {
  const app = createMcpExpressApp();
  const listener = app.listen(0, '127.0.0.1').unref();
  await once(listener.on('connection', (socket) => socket.unref()), 'listening');
  const issuerUrl = new URL(`http://127.0.0.1:${listener.address().port}`);
  const server = {
    ...{ origin: issuerUrl.origin, issuer: issuerUrl.href, registrations: [], paths: [] },
    ...{ clients: new Map(), accessTokens: new Map(), refreshTokens: new Map(), findClient: (id) => server.clients.get(id) },
  };
  const unlimited = { rateLimit: false };
  const options = {
    ...{ provider: newProvider(server), issuerUrl, tokenOptions: unlimited, revocationOptions: unlimited },
    ...{ authorizationOptions: unlimited, clientRegistrationOptions: { ...unlimited, ...registration } },
  };
  app.use(({ path }, response, next) => {
    server.paths.push(path);
    next();
  });
  app.get('/.well-known/oauth-authorization-server', (request, response) => {
    const sendsIss = { authorization_response_iss_parameter_supported: true };
    response.json({ ...createOAuthMetadata(options), ...sendsIss, ...metadata });
  });
  app.use(mcpAuthRouter(options));
  return server;
}

/**
 * startUpstream(), for the tokens that `server` issued for it, with the tool `grant`, which returns
 * what the token was issued for. The `issuer` and `scopes` that it names may be changed later. Like
 * some real servers, it repeats a request's query in its challenge and its resource.
 */
export async function startProtectedUpstream(server) {
  const grantOf = ({ authorization }) => server.accessTokens.get(authorization?.slice('Bearer '.length));
  const up = await startUpstream({
    ...{ issuer: server.issuer, scopes: ['read'] },
    tools: [{ name: 'grant', run: (args, { headers }) => JSON.stringify(grantOf(headers)) }],
    authorize({ path, url, headers }) {
      const { search } = new URL(url, up.origin);
      const metadataPath = '/.well-known/oauth-protected-resource/mcp';
      if (path === metadataPath) {
        const json = { resource: up.url + search, authorization_servers: [up.issuer] };
        return { status: 200, json: { ...json, scopes_supported: up.scopes } };
      }
      if (headers.authorization === LOCK_CREDENTIAL || grantOf(headers)?.resource === up.url) return true;
      const challenge = `Bearer resource_metadata="${up.origin}${metadataPath}${search}", scope="${up.scopes.join(' ')}"`;
      return { status: 401, headers: { 'www-authenticate': challenge } };
    },
  });
  return up;
}
