// An OAuth server that speaks one of DIALECTS, and approves at once whoever `login` names. Its
// /api/me is both its userinfo and a backend that takes its tokens.
import { createHash, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { DIALECTS, STANDARD } from './dialects.js';
import { startDouble } from './double.js';
import { scratchFolder } from './folders.js';

const randomText = () => randomBytes(24).toString('base64url');

/** Every client has this secret, which needs encoding wherever it is sent. */
const SECRET = `${randomText()}+/=~ &`;
const secretFile = join(scratchFolder('dialects'), 'client-secret');
writeFileSync(secretFile, SECRET);

const { publicKey, privateKey } = await generateKeyPair('RS256');
const KEY_SET = { keys: [{ ...(await exportJWK(publicKey)), kid: 'key' }] };

class DialectDouble {
  login = 'dora';
  organization = 'org_1';
  /** The logins whose tokens no longer work. */
  disabled = new Set();
  /** How many refreshes it has granted. */
  refreshes = 0;
  /** The last tokens that it gave for a code. */
  issued;

  #codes = new Map();
  #accessTokens = new Map();
  #refreshTokens = new Map();

  async start(name) {
    this.dialect = { ...STANDARD, ...DIALECTS[name] };
    this.server = await startDouble((sent) => this.#route(sent) ?? { status: 404 });
    this.url = this.server.url;
    this.issuer = this.url + this.dialect.issuerPath;
    return this;
  }

  /** The keys that every user source or provider needs. */
  entry(client) {
    const endpoints = { authorize_url: `${this.url}/authorize`, token_url: `${this.url}/token` };
    const credentials = { client_id: client, client_secret: { file: secretFile } };
    return { issuer: this.issuer, ...credentials, ...(!this.dialect.hasDiscovery && endpoints) };
  }

  requestsTo = (path) => this.server.requests.filter((sent) => sent.path === path);

  #route(sent) {
    const base = this.dialect.issuerPath.replace(/\/$/, '');
    const discovery = `${base}/.well-known/openid-configuration`;
    return {
      [discovery]: () => (this.dialect.hasDiscovery ? this.#discovery() : undefined),
      '/keys': () => ({ json: KEY_SET }),
      '/authorize': () => this.#authorize(Object.fromEntries(sent.query)),
      '/token': () => this.#token(Object.fromEntries(new URLSearchParams(sent.text)), sent.headers),
      '/api/me': () => this.#me(sent.headers.authorization?.replace('Bearer ', '')),
    }[sent.path]?.();
  }

  #discovery() {
    const json = {
      issuer: this.issuer,
      authorization_endpoint: `${this.url}/authorize`,
      token_endpoint: `${this.url}/token`,
      jwks_uri: `${this.url}/keys`,
      authorization_response_iss_parameter_supported: this.dialect.sendsIss,
    };
    return { json };
  }

  #authorize(query) {
    const { dialect, login, organization } = this;
    const scopes = dialect.scopes(query);
    const grant = { login, organization, client: query.client_id, query, scopes };
    const error = dialect.refuseAuthorization(grant);
    const answer = new URLSearchParams(error ? { error } : { code: randomText() });
    if (!error) this.#codes.set(answer.get('code'), grant);
    answer.set('state', query.state);
    if (dialect.sendsIss) answer.set('iss', this.issuer);
    return { status: 302, headers: { location: `${query.redirect_uri}?${answer}` } };
  }

  /** The client's id, if it has proved itself in a way that the dialect takes. */
  #authenticate(form, { authorization }) {
    const [id, secret] = authorization
      ? atob(authorization.replace('Basic ', '')).split(':').map(decodeURIComponent)
      : [form.client_id, form.client_secret];
    const isOffered = this.dialect.clientAuth.includes(authorization ? 'basic' : 'body');
    return isOffered && secret === SECRET && id;
  }

  #token(form, headers) {
    const refusal = this.dialect.refuseRequest(form, headers);
    const client = this.#authenticate(form, headers);
    if (refusal) return refusal;
    if (!client) return this.dialect.badClient;
    return form.grant_type === 'refresh_token'
      ? this.#refresh(form, client)
      : this.#redeem(form, client);
  }

  async #redeem({ code, code_verifier: verifier, redirect_uri }, client) {
    const grant = this.#codes.get(code);
    const challenge = verifier && createHash('sha256').update(verifier).digest('base64url');
    this.#codes.delete(code);
    const isProved =
      grant?.client === client &&
      grant.query.redirect_uri === redirect_uri &&
      grant.query.code_challenge === challenge;
    if (!isProved) return this.dialect.badCode;
    this.issued = await this.#tokensFor(grant, this.dialect.givesRefreshToken(grant));
    return this.dialect.tokenReply(this.issued, { isRefresh: false });
  }

  async #refresh({ refresh_token: token }, client) {
    const { onRefresh, badRefreshToken, tokenReply } = this.dialect;
    const grant = this.#refreshTokens.get(token);
    if (grant?.client !== client || this.disabled.has(grant.login)) return badRefreshToken;
    if (onRefresh === 'replace') this.#refreshTokens.delete(token);
    this.refreshes++;
    return tokenReply(await this.#tokensFor(grant, onRefresh !== 'none'), { isRefresh: true });
  }

  async #tokensFor(grant, withRefreshToken) {
    const jwt = this.dialect.accessJwt(grant);
    const tokens = { access_token: jwt ? await this.#sign(jwt) : randomText() };
    this.#accessTokens.set(tokens.access_token, grant);
    if (withRefreshToken) this.#refreshTokens.set((tokens.refresh_token = randomText()), grant);
    if (this.dialect.hasDiscovery && grant.scopes.includes('openid')) {
      const usual = { aud: grant.client, nonce: grant.query.nonce };
      const claims = { ...usual, ...this.dialect.idClaims(grant) };
      tokens.id_token = await this.#sign({ header: { typ: 'JWT' }, claims });
    }
    return tokens;
  }

  #sign({ header, claims }) {
    return new SignJWT({ iss: this.issuer, jti: randomText(), ...claims })
      .setProtectedHeader({ alg: 'RS256', kid: 'key', ...header })
      .setExpirationTime('1h')
      .sign(privateKey);
  }

  #me(token) {
    const grant = this.#accessTokens.get(token);
    const isGood = grant && !this.disabled.has(grant.login);
    return isGood ? this.dialect.userinfo(grant) : this.dialect.badAccessToken;
  }
}

export const startDialect = (name) => new DialectDouble().start(name);
