// What a reader of docs/your-api.md brings: an API, its OpenAPI file and an identity provider.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join, posix } from 'node:path';
import { json } from 'node:stream/consumers';
import { createRemoteJWKSet, jwtVerify } from 'jose';
import { eventually } from '../eventually.js';
import { ROOT } from '../folders.js';
import { request } from '../http.js';

export const NOTES_OPENAPI = join(import.meta.dirname, 'openapi.yaml');

/** The demo's provider, run on its own. Of its two clients, this is the one that gets JWTs. */
export async function startLogin({ host, port, folder, redirectUris }) {
  const login = {
    issuer: `http://localhost:${port}/idp`,
    clientId: 'report-api',
    clientSecret: `${randomUUID()} $HOME \\n #"`,
  };
  const env = {
    IDP_ISSUER: login.issuer,
    IDP_HOST: host,
    IDP_PORT: String(port),
    IDP_STATE_DIR: join(folder, 'idp'),
    IDP_SIGN_IN_SECRET: 'unused',
    IDP_REPORT_API_SECRET: login.clientSecret,
    IDP_REPORT_API_REDIRECT_URIS: redirectUris.join(' '),
  };
  const child = spawn(process.execPath, [join(ROOT, 'deploy/local/idp/main.js')], { env, stdio: 'ignore' });
  child.unref();
  process.on('exit', () => child.kill());
  await eventually(async () => (await request(`${login.issuer}/jwks`)).status === 200, { seconds: 60 });
  return login;
}

/**
 * It checks that a caller is signed in or has the service key, and then serves whichever
 * organization the path names. Like many servers, it decodes the path before it routes it.
 */
export async function startNotes({ host, port, issuer }) {
  const keys = createRemoteJWKSet(new URL(`${issuer}/jwks`));
  const api = { url: `http://localhost:${port}/v1`, serviceKey: randomUUID(), requests: [] };
  const notes = [
    { id: 'n1', org: 'team-red', text: 'Red launches in May' },
    { id: 'n2', org: 'team-blue', text: 'Blue is hiring' },
  ];

  async function callerOf({ headers }) {
    if (headers['x-api-key'] === api.serviceKey) return 'service';
    const token = headers.authorization?.replace('Bearer ', '') ?? '';
    return jwtVerify(token, keys, { issuer, typ: 'at+jwt' }).then(({ payload }) => payload.sub, () => undefined);
  }

  async function answer(incoming) {
    const caller = await callerOf(incoming);
    const path = posix.normalize(decodeURIComponent(incoming.url.split('?')[0]));
    const [, org, id] = /^\/v1\/orgs\/([^/]+)\/notes(?:\/([^/]+))?$/.exec(path) ?? [];
    const found = notes.filter((note) => note.org === org && (!id || note.id === id));
    if (!caller) return [401, {}];
    api.requests.push({ caller, org });
    if (path === '/v1/status') return [200, { up: true }];
    if (!org || (id && found.length === 0)) return [404, {}];
    if (incoming.method === 'GET') return [200, id ? found[0] : { notes: found }];
    if (incoming.method === 'DELETE') return [204, void notes.splice(notes.indexOf(found[0]), 1)];
    notes.push({ id: `n${notes.length + 1}`, org, text: (await json(incoming)).text });
    return [201, notes.at(-1)];
  }

  const server = createServer(async (incoming, response) => {
    const [status, body] = await answer(incoming);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  await once(server.on('connection', (socket) => socket.unref()).unref().listen(port, host), 'listening');
  return api;
}
