// Debian's Glewlwyd, a real OpenID provider, on loopback with a database of its own.
import { execFileSync, spawn } from 'node:child_process';
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from './eventually.js';
import { scratchFolder } from './folders.js';
import { expectStatus, request } from './http.js';

const MODULES = '/usr/lib/glewlwyd';
const SCHEMA = '/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3';
const SCOPES = ['openid', 'profile'];
/** That of the schema's administrator, and of everyone whom we add. */
const PASSWORD = 'password';

const settingsFor = (folder, port) => `
port = ${port}
bind_address = "127.0.0.1"
external_url = "http://127.0.0.1:${port}"
login_url = "login.html"
api_prefix = "api"
cookie_secure = 0
log_mode = "file"
log_file = "${folder}/glewlwyd.log"
user_module_path = "${MODULES}/user"
client_module_path = "${MODULES}/client"
user_auth_scheme_module_path = "${MODULES}/scheme"
plugin_module_path = "${MODULES}/plugin"
hash_algorithm = "SHA512"
database = { type = "sqlite3"; path = "${folder}/glewlwyd.db"; }
`;

function openIdSettings(issuer) {
  const pem = (type) => ({ type, format: 'pem' });
  const encodings = { publicKeyEncoding: pem('spki'), privateKeyEncoding: pem('pkcs8') };
  const { publicKey, privateKey } = generateKeyPairSync('rsa', {
    modulusLength: 2048,
    ...encodings,
  });
  return {
    iss: issuer,
    'oauth-as-iss-id': true,
    'jwt-type': 'rsa',
    'jwt-key-size': '256',
    key: privateKey,
    cert: publicKey,
    'subject-type': 'public',
    'name-claim': 'mandatory',
    'allowed-scope': SCOPES,
    'access-token-duration': 3600,
    'refresh-token-duration': 86400,
    'refresh-token-one-use': 'always',
    'code-duration': 600,
    'auth-type-code-enabled': true,
    'auth-type-refresh-enabled': true,
    'pkce-allowed': true,
    'pkce-required': true,
  };
}

class Glewlwyd {
  #folder = scratchFolder('glewlwyd');
  #administrator;

  async start(port) {
    this.url = `http://127.0.0.1:${port}`;
    this.issuer = `${this.url}/api/oidc`;
    const settings = join(this.#folder, 'glewlwyd.conf');
    const input = `BEGIN;\n${readFileSync(SCHEMA)}\nCOMMIT;`;
    execFileSync('sqlite3', [join(this.#folder, 'glewlwyd.db')], { input });
    writeFileSync(settings, settingsFor(this.#folder, port));
    const child = spawn('glewlwyd', [`--config-file=${settings}`], { stdio: 'ignore' });
    await once(child, 'spawn');
    child.unref();
    process.on('exit', () => child.kill());

    this.#administrator = await eventually(() => this.#logIn('admin'));
    await this.#administer('POST', 'scope', { name: 'profile', password_required: true });
    const parameters = openIdSettings(this.issuer);
    await this.#administer('POST', 'mod/plugin', { module: 'oidc', name: 'oidc', parameters });
    return this;
  }

  /** Registers a client, and returns the keys of its user source or provider. */
  async addClient(id, redirectUri) {
    const secret = randomBytes(24).toString('base64url');
    const file = join(this.#folder, `${id}.secret`);
    writeFileSync(file, secret);
    await this.#administer('POST', 'client', {
      client_id: id,
      name: id,
      password: secret,
      confidential: true,
      redirect_uri: [redirectUri],
      authorization_type: ['code', 'refresh_token'],
      token_endpoint_auth_method: ['client_secret_basic'],
    });
    return { issuer: this.issuer, client_id: id, client_secret: { file }, scopes: SCOPES };
  }

  addUser(username, name) {
    const scope = [...SCOPES, 'g_profile'];
    return this.#administer('POST', 'user', { username, name, password: PASSWORD, scope });
  }

  /** As a person does on their profile page. */
  async revokeRefreshTokens(username) {
    const headers = await this.#logIn(username);
    expectStatus(await request(`${this.issuer}/token/`, { method: 'DELETE', headers }), 200);
  }

  /**
   * Does what the login page's scripts would, for an authorization request: logs in, consents and
   * continues. Returns the URL that Glewlwyd then sends the browser to.
   */
  async approve(authorizationUrl, username) {
    const login = new URL((await request(authorizationUrl)).headers.location);
    const { client_id, scope, callback_url } = Object.fromEntries(login.searchParams);
    const headers = await this.#logIn(username);
    const consent = { method: 'PUT', json: { scope }, headers };
    expectStatus(await request(`${this.url}/api/auth/grant/${client_id}`, consent), 200);
    return (await request(`${callback_url}&g_continue`, { headers })).headers.location;
  }

  /** Returns the headers of a session. */
  async #logIn(username) {
    const reply = await request(`${this.url}/api/auth`, { json: { username, password: PASSWORD } });
    expectStatus(reply, 200);
    return { cookie: reply.headers['set-cookie'][0].split(';')[0] };
  }

  async #administer(method, path, json) {
    const headers = this.#administrator;
    expectStatus(await request(`${this.url}/api/${path}`, { method, json, headers }), 200);
  }
}

export const startGlewlwyd = (port) => new Glewlwyd().start(port);
