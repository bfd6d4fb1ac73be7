// `tenantgate tools`, `call`, `login` and `logout`: against the stack, against a server made with
// the official SDK, and against doubles that misbehave.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { test } from 'node:test';
import { Computer, newBrowser } from './support/cli-client.js';
import {
  certificateAuthority,
  eventually,
  McpCaller,
  MODERN,
  request,
  startDouble,
  startStack,
} from './support/index.js';
import { startSdkServer } from './support/sdk-server.js';

const stack = await startStack({
  overlay: { clients: { desk: { name: 'Desk', redirect_uris: ['http://127.0.0.1/callback'] } } },
});
const MCP = stack.mcpUrl;
const WHO = ['call', MCP, 'get_current_user', '{}'];
const as = (login, rest) => ({ person: { login, ...rest } });
const jsonLines = (text) => text.trimEnd().split('\n').map((line) => JSON.parse(line));
const statusWith = async (token) => (await new McpCaller(MCP, { token }).send('tools/list')).status;

test('it signs in once, keeps the tokens to itself, then lists and calls', async (t) => {
  const pc = new Computer(t);
  await pc.fails(4, /run `tenantgate login http/, [...WHO, '--no-login']);
  const first = await pc.ok(['tools', MCP], as('alice'));
  assert.match(first.stdout, /^NAME +RISK +TITLE +ARGUMENTS\n/);
  assert.match(first.stdout, /^get_current_user +read /m);
  assert.equal(first.link.searchParams.get('resource'), MCP);

  const { access_token: token, refresh_token: refresh } = pc.saved();
  assert.equal(fs.statSync(pc.files()[0]).mode & 0o777, 0o600);
  assert.equal(fs.statSync(pc.folder).mode & 0o777, 0o700);
  for (const secret of [token, refresh]) assert.ok(!JSON.stringify(first).includes(secret));

  const listed = jsonLines((await pc.ok(['tools', MCP, '--json'])).stdout);
  assert.deepEqual(listed, await new McpCaller(MCP, { token }).tools());
  assert.match((await pc.ok(WHO)).stdout, /^\{.*team-red.*\}\n$/);
  const order = { input: '\uFEFF{"workspace_id": "team-red", "topic": "naïve"}\r\n' };
  const started = await pc.ok(['call', MCP, 'start_report', '-', '--json'], order);
  assert.equal(JSON.parse(started.stdout).structuredContent.status, 'queued');

  const refused = await pc.fails(5, /INVALID_ARGUMENT/, ['call', MCP, 'start_report', '{}']);
  assert.equal(refused.stdout, '');
  const whole = await pc.fails(5, /failed/, ['call', MCP, 'start_report', '{}', '--json']);
  assert.equal(JSON.parse(whole.stdout).isError, true);
  await pc.fails(1, /refused tools\/call.*-32602/, ['call', MCP, 'no_such_tool', '{}']);
  await pc.fails(1, /no MCP endpoint/, ['tools', `${MCP}/missing`]);
  await pc.fails(1, /is it an MCP URL/, ['tools', stack.url]);
});

test('it refreshes once for runs side by side, and asks again if that is refused', async (t) => {
  const pc = new Computer(t);
  await pc.ok(['login', MCP], as('alice'));
  const refreshes = () =>
    stack.logs('gateway').filter((line) => line.grant_type === 'refresh_token').length;
  for (const spoil of [{ expires_at: 1 }, { access_token: 'forgotten' }]) {
    const [before, old] = [refreshes(), pc.saved(spoil)];
    await Promise.all([pc.ok(WHO), pc.ok(WHO), pc.ok(WHO)]);
    assert.equal(refreshes(), before + 1);
    assert.notEqual(pc.saved().refresh_token, old.refresh_token);
  }

  const down = `http://127.0.0.1:${stack.sparePort()}/`;
  const { token_endpoint } = pc.saved();
  const kept = pc.saved({ expires_at: 1, token_endpoint: down });
  await pc.fails(3, /connect/, WHO);
  assert.deepEqual(pc.saved(), kept);

  pc.saved({ token_endpoint, refresh_token: 'forgotten' });
  assert.match((await pc.ok(WHO, as('carol'))).stdout, /team-blue/);
  fs.writeFileSync(pc.files()[0], '{"access_tok');
  await pc.fails(4, /needs a sign-in/, [...WHO, '--no-login']);
});

test('accounts stay apart, and login and logout revoke what they replace', async (t) => {
  const pc = new Computer(t);
  await pc.ok(['login', MCP], as('alice'));
  const alices = pc.saved().access_token;
  await pc.fails(4, /access_denied/, ['login', MCP], as('bob', { decide: () => 'deny' }));
  assert.equal(await statusWith(pc.saved().access_token), 200);

  await pc.ok(['login', MCP], as('carol'));
  const { access_token: carols, revocation_endpoint } = pc.saved();
  await eventually(async () => (await statusWith(alices)) === 401);
  assert.match((await pc.ok([...WHO, '--account', 'b'], as('bob'))).stdout, /team-red/);
  assert.match((await pc.ok(WHO)).stdout, /team-blue/);
  await pc.ok(['logout', MCP, '--account', 'b']);

  pc.saved({ revocation_endpoint: `http://127.0.0.1:${stack.sparePort()}/` });
  await pc.fails(3, /still signed in/, ['logout', MCP]);
  pc.saved({ revocation_endpoint });
  assert.match((await pc.ok(['logout', MCP])).stdout, /^signed out/);
  assert.deepEqual(pc.files(), []);
  await eventually(async () => (await statusWith(carols)) === 401);
  assert.match((await pc.ok(['logout', MCP])).stdout, /^nobody/);
});

test('a sign-in that may only read asks for more when a tool writes', async (t) => {
  const pc = new Computer(t);
  const readOnly = (link) => newBrowser().walk(link.href.replace('%20tools%3Awrite', ''), { login: 'bob' });
  await pc.ok(WHO, { visit: readOnly });
  const start = ['call', MCP, 'start_report', '{"workspace_id": "team-red", "topic": "more"}'];
  await pc.fails(4, /refuses the new token: insufficient_scope/, start, { visit: readOnly });
  assert.ok((await pc.ok(start, as('bob'))).link);
});

test('it takes a client id and a port, and starts $BROWSER without a shell', async (t) => {
  const pc = new Computer(t);
  const [script, record] = [join(pc.home, 'browser.js'), join(pc.home, 'words')];
  const source = `import fs from 'node:fs';
    fs.writeFileSync('${record}.new', JSON.stringify(process.argv.slice(2)));
    fs.renameSync('${record}.new', '${record}');`;
  fs.writeFileSync(script, source);
  const env = { BROWSER: `/no/such/browser:${process.execPath} ${script} %s $HOME;x` };
  const port = stack.sparePort();
  const flags = ['--client-id', 'desk', `--port=${port}`];
  const { link } = await pc.ok([...WHO, ...flags], { ...as('alice'), env });
  assert.equal(link.searchParams.get('client_id'), 'desk');
  assert.equal(link.searchParams.get('redirect_uri'), `http://127.0.0.1:${port}/callback`);
  await eventually(() => fs.existsSync(record));
  assert.deepEqual(JSON.parse(fs.readFileSync(record, 'utf8')), [link.href, '$HOME;x']);
  await pc.ok(WHO);
  await pc.fails(4, /needs a sign-in/, [...WHO, '--client-id', 'other', '--no-login']);
});

test('it waits past a wrong state, and refuses a wrong or missing issuer', async (t) => {
  const pc = new Computer(t);
  const browser = newBrowser();
  const answering = (change) => ({
    async visit(link) {
      const { location } = await browser.walk(link, { login: 'alice', stopAt: '/callback' });
      const stray = new URL(location);
      stray.searchParams.set('state', 'guess');
      assert.equal((await request(stray.href)).status, 400);
      change(location.searchParams);
      await request(location.href);
    },
  });
  await pc.ok(['login', MCP], answering(() => {}));
  for (const [change, reason] of [
    [(query) => query.set('iss', 'https://other.example'), /as its issuer/],
    [(query) => query.delete('iss'), /as its issuer/],
    [(query) => query.set('code', 'guess'), /the code was refused: invalid_grant/],
  ]) {
    await pc.fails(4, reason, ['login', MCP], answering(change));
  }
});

for (const json of [false, true]) {
  test(`it works with the SDK's server, its sessions and ${json ? 'JSON' : 'SSE'}`, async (t) => {
    const pc = new Computer(t);
    const { url, sessions } = await startSdkServer(t, ['a', 'b', 'c'], { json });
    const { stdout } = await pc.ok(['tools', url, '--json'], as('anyone'));
    assert.deepEqual(jsonLines(stdout).map((tool) => tool.name), ['a', 'b', 'c']);
    const image = { type: 'image', mimeType: 'image/png', data: 'AAAA' };
    const result = JSON.stringify({ content: [{ type: 'text', text: 'one\r\ntwo' }, image] });
    assert.equal((await pc.ok(['call', url, 'a', result])).stdout, 'one\ntwo\n[image image/png]\n');
    assert.equal(sessions.size, 0);
    await pc.fails(1, /deleted here, but not revoked/, ['logout', url]);
  });
}

/** A modern server without sign-in. `answer` gets each request but the greeting. */
const startModern = (answer) =>
  startDouble((call, response) => {
    const { id, method } = call.json;
    const reply =
      method === 'server/discover' ? { result: { supportedVersions: [MODERN] } } : answer(call, response);
    return reply && { status: reply.error ? 400 : 200, json: { jsonrpc: '2.0', id, ...reply } };
  });

test("a server's text cannot control the terminal, and JSON keeps its value", async (t) => {
  const pc = new Computer(t);
  const text = 'a\x1b[2J\x07\r\x7f\u009b\u202e\u{e0041}\0é';
  const tool = { name: text, title: text, inputSchema: { properties: { 'b\x1b': {} } } };
  const content = [{ type: 'text', text }];
  const { url } = await startModern(({ json: { params } }) =>
    params.name === 'refused'
      ? { error: { code: -1, message: text.replace('\0', '') } }
      : { result: { tools: [tool], content, isError: params.name === 'failed' } },
  );
  for (const args of [['tools', url], ...['fine', 'failed', 'refused'].map((n) => ['call', url, n, '{}'])]) {
    for (const flags of [[], ['--json']]) {
      const { stdout, stderr } = await pc.run([...args, ...flags]);
      assert.match(stdout + stderr, /\S/);
      assert.doesNotMatch((stdout + stderr).replaceAll('\n', ''), /[\p{Cc}\p{Cf}]/u);
    }
  }
  assert.deepEqual(JSON.parse((await pc.ok(['tools', url, '--json'])).stdout), tool);
  assert.equal(JSON.parse(`"${(await pc.ok(['call', url, 'a', '{}'])).stdout.trim()}"`), text);
});

test('it mirrors arguments in headers, and stops at the response of an open stream', async (t) => {
  const region = { type: 'string', 'x-mcp-header': 'Region' };
  const inputSchema = { properties: { place: { properties: { region } } } };
  const { url } = await startModern(({ json: { id, method }, headers }, response) => {
    if (method === 'tools/list') return { result: { tools: [{ name: 'é', inputSchema }] } };
    if (!headers['mcp-param-region']) return { error: { code: -32020, message: 'A header.' } };
    const structuredContent = [headers['mcp-name'], headers['mcp-param-region']];
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.write(`: hello\r\n\r\ndata: {"jsonrpc": "2.0", "id": 99, "result": {}}\r\n\r\n`);
    response.write(`data: {"jsonrpc": "2.0", "id": ${JSON.stringify(id)},\r`);
    response.write(`\ndata: "result": ${JSON.stringify({ structuredContent })}}\r\n\r\n`);
  });
  const { stdout } = await new Computer(t).ok(['call', url, 'é', '{"place": {"region": "eu"}}']);
  assert.deepEqual(JSON.parse(stdout), ['=?base64?w6k=?=', 'eu']);
});

test('endless pages, a huge reply, silence and bad arguments each end in an error', async (t) => {
  const pc = new Computer(t);
  const { url, requests } = await startModern(({ json: { params } }) => {
    if (params.name === 'silent') return undefined;
    if (params.name === 'huge') return { result: { text: 'x'.repeat(16 << 20) } };
    if (params.name === 'asks') return { result: { resultType: 'input_required', inputRequests: { a: {} } } };
    return { result: { tools: [], nextCursor: 'again' } };
  });
  await pc.fails(1, /in a circle/, ['tools', url]);
  await pc.fails(1, /limit of 16 MiB/, ['call', url, 'huge', '{}']);
  await pc.fails(1, /more than this client can give/, ['call', url, 'asks', '{}']);
  await pc.fails(3, /no answer in time/, ['call', url, 'silent', '{}', '--timeout', '1']);
  assert.equal(requests.filter(({ json }) => json.params.name === 'silent').length, 1);
  for (const json of ['[]', '{a: 1}', '-']) await pc.fails(2, /a JSON object/, ['call', url, 'a', json]);
  await pc.fails(2, /whole number/, ['tools', url, '--port', '70000']);
  await pc.fails(2, /whole URL/, ['tools', 'localhost/mcp']);
  await pc.fails(2, /use https/, ['tools', `http://127.0.0.2:${stack.sparePort()}/mcp`]);
});

test('it checks the metadata before it opens a browser', async (t) => {
  const pc = new Computer(t);
  const server = await startDouble();
  const url = `${server.url}/mcp`;
  const serve = (resource, metadata) => {
    const documents = {
      '/.well-known/oauth-protected-resource': {
        resource: url,
        authorization_servers: [`${server.url}/as`],
        ...resource,
      },
      '/as/.well-known/openid-configuration': {
        issuer: `${server.url}/as`,
        authorization_endpoint: `${server.url}/authorize`,
        token_endpoint: `${server.url}/token`,
        code_challenge_methods_supported: ['S256'],
        ...metadata,
      },
    };
    server.handler = ({ path }) =>
      documents[path] ? { json: documents[path] } : { status: path === '/mcp' ? 401 : 404 };
  };
  serve();
  await pc.fails(4, /does not register clients/, ['tools', url]);
  for (const [resource, metadata, reason] of [
    [{ resource: MCP }, {}, /another resource/],
    [{ resource: `${server.url}/other` }, {}, /another resource/],
    [{ authorization_servers: [] }, {}, /no https authorization server/],
    [{}, { issuer: stack.url }, /another issuer/],
    [{}, { code_challenge_methods_supported: ['plain'] }, /PKCE/],
    [{}, { authorization_endpoint: 'file:///no/such/file' }, /no https authorization_endpoint/],
    [{}, { token_endpoint: 'http://127.0.0.2/token' }, /no https token_endpoint/],
  ]) {
    serve(resource, metadata);
    await pc.fails(1, reason, ['tools', url]);
  }
});

test('a server may point to a private address on another host only by leave', async (t) => {
  const pc = new Computer(t);
  const authority = certificateAuthority();
  const other = await startDouble(() => ({ json: {} }), { tls: true });
  const headers = { 'www-authenticate': `Bearer resource_metadata="${other.url}/metadata"` };
  const server = https.createServer(authority.issue('IP:127.0.0.2'), (_, response) =>
    response.writeHead(401, headers).end(),
  );
  await once(server.listen(0, '127.0.0.2'), 'listening');
  t.after(() => server.close());
  const args = ['tools', `https://127.0.0.2:${server.address().port}/mcp`];
  const env = { SSL_CERT_FILE: authority.file };
  await pc.fails(1, /another resource/, [...args, '--allow-network', '127.0.0.1/32'], { env });
  assert.equal(other.requests.length, 1);
  await pc.fails(1, /not public/, args, { env });
  assert.equal(other.requests.length, 1);
  await pc.fails(3, /certificate/i, args);
});
