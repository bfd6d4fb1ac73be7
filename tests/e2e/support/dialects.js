// How each hosted provider speaks OAuth, from its documentation and its users' reports. A dialect
// lists only where it departs from STANDARD. DialectDouble acts one out.
import { createHash } from 'node:crypto';

export const AUDIENCE = 'https://reports.example.com';
const DIRECTORY = '8f3c1a52-6b0e-4d7a-9c11-2e5f7a9b0c3d';

const refusal = (status, error) => ({ status, json: { error } });
const words = (text) => text?.split(' ').filter(Boolean) ?? [];
const digest = (text) => createHash('sha256').update(text).digest('base64url');
const asForm = (fields, status = 200) => ({
  status,
  headers: { 'content-type': 'application/x-www-form-urlencoded; charset=utf-8' },
  body: String(new URLSearchParams(Object.entries(fields).filter(([, value]) => value))),
});

const refuseOfflineAccess = ({ scopes }) => scopes.includes('offline_access') && 'invalid_scope';

/** A grant is {login, organization, client, scopes}, and the authorization request's `query`. */
export const STANDARD = {
  issuerPath: '',
  hasDiscovery: true,
  sendsIss: false,
  clientAuth: ['basic', 'body'],
  scopes: (query) => words(query.scope),
  /** The error code for an authorization request that it will not serve. */
  refuseAuthorization: () => undefined,
  /** The reply to a token request that it will not serve, whoever makes it. */
  refuseRequest: () => undefined,
  givesRefreshToken: ({ scopes }) => scopes.includes('offline_access'),
  /** What a refresh does to the refresh token: replaces it, adds another, or sends none. */
  onRefresh: 'replace',
  idClaims: ({ login }) => ({ sub: login }),
  /** The header and claims of a JWT access token; without them it is opaque. */
  accessJwt: () => undefined,
  tokenReply: (tokens) => ({ json: { ...tokens, token_type: 'Bearer', expires_in: 3600 } }),
  userinfo: ({ login }) => ({ json: { user_id: login } }),
  badClient: refusal(401, 'invalid_client'),
  badCode: refusal(400, 'invalid_grant'),
  badRefreshToken: refusal(400, 'invalid_grant'),
  badAccessToken: refusal(401, 'invalid_token'),
};

const GITHUB = {
  issuerPath: '/login/oauth',
  hasDiscovery: false,
  sendsIss: true,
  scopes: (query) => query.scope?.split(/[ ,]/) ?? [],
  badClient: refusal(200, 'incorrect_client_credentials'),
  badCode: refusal(200, 'bad_verification_code'),
  badRefreshToken: refusal(200, 'bad_refresh_token'),
  badAccessToken: { status: 401, json: { message: 'Bad credentials' } },
  userinfo: ({ login }) => ({ json: { id: githubId(login), login, name: null, user_id: login } }),
};

export const githubId = (login) => Buffer.from(digest(login)).readUInt32BE();

const slackError = (error) => ({ json: { ok: false, error } });

export const DIALECTS = {
  auth0: {
    issuerPath: '/',
    accessJwt: ({ login, client, query, scopes }) =>
      query.audience && {
        header: { typ: 'JWT' },
        claims: { sub: login, azp: client, aud: [query.audience], scope: scopes.join(' ') },
      },
    onRefresh: 'none',
    badClient: refusal(401, 'access_denied'),
    badCode: refusal(403, 'invalid_grant'),
    badRefreshToken: refusal(403, 'invalid_grant'),
  },

  clerk: {
    refuseAuthorization: ({ query }) =>
      words(query.prompt).some((one) => !['none', 'login', 'consent'].includes(one)) &&
      'invalid_request',
    idClaims: ({ login, organization, scopes }) => ({
      sub: login,
      org_id: scopes.includes('user:org:read') ? organization : undefined,
    }),
    accessJwt: ({ login, client, scopes }) => ({
      header: { typ: 'at+jwt' },
      claims: { sub: login, client_id: client, scp: scopes },
    }),
    tokenReply: (tokens) => ({ json: { ...tokens, token_type: 'bearer', expires_in: 86400 } }),
    badRefreshToken: refusal(401, 'invalid_grant'),
  },

  cognito: {
    issuerPath: '/eu-west-1_Ab1Cd2Ef3',
    refuseAuthorization: refuseOfflineAccess,
    givesRefreshToken: () => true,
    onRefresh: 'none',
    idClaims: ({ login }) => ({ sub: login, token_use: 'id' }),
    accessJwt: ({ login, client, scopes }) => ({
      claims: { sub: login, client_id: client, token_use: 'access', scope: scopes.join(' ') },
    }),
    badClient: refusal(400, 'invalid_client'),
  },

  // In a directory whose users may not consent, and whose administrator has.
  entra: {
    issuerPath: `/${DIRECTORY}/v2.0`,
    refuseAuthorization: ({ query }) =>
      (words(query.prompt).includes('consent') && 'consent_required') ||
      ((words(query.prompt).length > 1 || query.resource) && 'invalid_request'),
    onRefresh: 'add',
    idClaims: ({ login, client, scopes }) => ({
      sub: digest(`${client} ${login}`),
      oid: scopes.includes('profile') ? login : undefined,
      tid: DIRECTORY,
    }),
    accessJwt: ({ login, client, scopes }) =>
      scopes.includes('api://reports/access') && {
        header: { typ: 'JWT' },
        claims: { sub: digest(login), oid: login, azp: client, aud: 'reports', scp: 'access' },
      },
  },

  google: {
    refuseAuthorization: refuseOfflineAccess,
    // As for someone who has consented before.
    givesRefreshToken: ({ query }) =>
      query.access_type === 'offline' && words(query.prompt).includes('consent'),
    onRefresh: 'none',
    idClaims: ({ login }) => ({ sub: login, iss: 'accounts.google.com' }),
  },

  keycloak: {
    issuerPath: '/realms/example',
    sendsIss: true,
    givesRefreshToken: () => true,
    onRefresh: 'add',
    idClaims: ({ login, client }) => ({ sub: login, azp: client, typ: 'ID' }),
    accessJwt: ({ login, client, scopes }) => ({
      header: { typ: 'JWT' },
      claims: { sub: login, azp: client, typ: 'Bearer', aud: 'account', scope: scopes.join(' ') },
    }),
    badClient: refusal(401, 'unauthorized_client'),
  },

  okta: {
    issuerPath: '/oauth2/default',
    clientAuth: ['basic'],
    refuseRequest: (form, headers) =>
      headers.authorization &&
      (form.client_id || form.client_secret) &&
      refusal(401, 'invalid_request'),
    accessJwt: ({ login, client, scopes }) => ({
      claims: { sub: `${login}@example.com`, uid: login, cid: client, aud: AUDIENCE, scp: scopes },
    }),
  },

  // An OAuth app, whose tokens last until they are revoked.
  github: {
    ...GITHUB,
    givesRefreshToken: () => false,
    tokenReply: (tokens) => ({ json: { ...tokens, token_type: 'bearer' } }),
  },

  'github-app': {
    ...GITHUB,
    givesRefreshToken: () => true,
    tokenReply: (tokens) => ({ json: { ...tokens, token_type: 'bearer', expires_in: 1 } }),
  },

  // With token rotation on. `scope` asks for a bot's token, and `user_scope` for the user's.
  slack: {
    hasDiscovery: false,
    scopes: (query) => query.user_scope?.split(',') ?? [],
    refuseAuthorization: ({ scopes }) =>
      (scopes.length === 0 || scopes.some((scope) => scope.includes(' '))) && 'invalid_scope',
    givesRefreshToken: () => true,
    tokenReply(tokens, { isRefresh }) {
      const user = { ...tokens, token_type: 'user', expires_in: 1 };
      const bot = { access_token: 'xoxb-bot', token_type: 'bot' };
      return { json: { ok: true, ...(isRefresh ? user : { ...bot, authed_user: user }) } };
    },
    badClient: slackError('bad_client_secret'),
    badCode: slackError('invalid_code'),
    badRefreshToken: slackError('invalid_refresh_token'),
    badAccessToken: slackError('invalid_auth'),
  },

  // No one provider, but the habits of servers that are older than the specification.
  legacy: {
    hasDiscovery: false,
    clientAuth: ['body'],
    scopes: (query) => query.scope.split(';'),
    refuseAuthorization: ({ query, scopes }) =>
      (query.code_challenge || query.duration !== 'permanent' || !scopes.includes('read')) &&
      'invalid_request',
    refuseRequest: (form) =>
      (form.code_verifier || form.type !== 'web_server') &&
      asForm({ error: 'invalid_request' }, 400),
    givesRefreshToken: () => true,
    onRefresh: 'none',
    tokenReply: (tokens) => asForm({ ...tokens, expires_in: '1' }),
    badRefreshToken: { status: 400, body: '' },
  },
};
