// Each request is what the OpenAPI specification says, and a model cannot override what is bound.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { OpenAPIBackend } from 'openapi-backend';
import { exposing, startBackend } from './support/backend.js';
import { EXAMPLES, GITHUB, sampleOf } from './support/descriptions.js';
import { ROOT, scratchFolder } from './support/folders.js';
import { signIn, startDouble, startStack } from './support/index.js';

const COLORS = { string: 'blue', array: ['blue', 'black', 'brown'], object: { R: 100, G: 200, B: 150 } };

/** The specification's table: place, style, explode, and the spellings of those three values. */
const STYLES = [
  ['path', 'matrix', false, ';color=blue', ';color=blue,black,brown', ';color=R,100,G,200,B,150'],
  ['path', 'matrix', true, ';color=blue', ';color=blue;color=black;color=brown', ';R=100;G=200;B=150'],
  ['path', 'label', false, '.blue', '.blue,black,brown', '.R,100,G,200,B,150'],
  ['path', 'label', true, '.blue', '.blue.black.brown', '.R=100.G=200.B=150'],
  ...['path', 'header'].flatMap((place) => [
    [place, 'simple', false, 'blue', 'blue,black,brown', 'R,100,G,200,B,150'],
    [place, 'simple', true, 'blue', 'blue,black,brown', 'R=100,G=200,B=150'],
  ]),
  ['query', 'form', false, 'color=blue', 'color=blue,black,brown', 'color=R,100,G,200,B,150'],
  ['query', 'form', true, 'color=blue', 'color=blue&color=black&color=brown', 'R=100&G=200&B=150'],
  ['cookie', 'form', false, 'color=blue', 'color=blue,black,brown', 'color=R,100,G,200,B,150'],
  ['cookie', 'form', true, 'color=blue', 'color=blue; color=black; color=brown', 'R=100; G=200; B=150'],
  ['query', 'spaceDelimited', false, null, 'color=blue%20black%20brown', 'color=R%20100%20G%20200%20B%20150'],
  ['query', 'pipeDelimited', false, null, 'color=blue%7Cblack%7Cbrown', 'color=R%7C100%7CG%7C200%7CB%7C150'],
  ['query', 'deepObject', true, null, null, 'color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150'],
];

function writeStyles() {
  const schema = { type: Object.keys(COLORS), properties: { R: {}, G: {}, B: {} } };
  const paths = STYLES.map(([place, style, explode], i) => [
    place === 'path' ? `/${i}/{color}` : `/${i}`,
    { get: { operationId: `style_${i}`, parameters: [{ name: 'color', in: place, style, explode, schema }] } },
  ]);
  const folder = scratchFolder('styles');
  after(() => fs.rmSync(folder, { recursive: true }));
  fs.writeFileSync(join(folder, 'api'), JSON.stringify({ openapi: '3.1.1', paths: Object.fromEntries(paths) }));
  return join(folder, 'api');
}

const REAL = {
  petstore: { openapi: join(EXAMPLES, '3.0/json/petstore.json') },
  expanded: { openapi: join(EXAMPLES, '3.0/json/petstore-expanded.json') },
  github: { openapi: GITHUB, only: process.env.ALL_OF_GITHUB ? '*' : 'issues_*' },
};

const fixture = (name) => join(ROOT, 'tests/e2e/fixtures', name);
const backend = await startBackend();
const profiles = await startDouble();
const served = (openapi, rest) => ({ openapi, url: backend.url, auth: 'none', ...rest });
const overlay = exposing(
  {
    styles: served(writeStyles()),
    shapes: served(fixture('shapes.openapi.yaml'), {
      tools: { find: { arguments: { state: { value: 'open' }, debug: { hide: true } } } },
    }),
    legacy: served(fixture('legacy.swagger.yaml')),
    moved: served(fixture('legacy.swagger.yaml'), { prefix: 'moved_', url: `${backend.url}/old` }),
    tenants: served(fixture('tenants.openapi.yaml'), {
      profile: { url: profiles.url, path: '/me', cache_seconds: 0 },
      bind: { path: { org_id: 'profile.org' }, header: { 'X-User': 'subject', 'X-Forwarded-User': 'profile.name' } },
    }),
  },
  { rate_limits: null },
);
for (const [name, { openapi, only = '*' }] of Object.entries(REAL)) {
  overlay.backends[name] = served(openapi);
  overlay.endpoints[name] = { user_source: 'main', tools: [`${name}/${only}`] };
}
overlay.approvals = { waived: Object.keys(overlay.backends).map((name) => `${name}/*`) };
const stack = await startStack({ overlay });
const { mcp } = await signIn(stack, 'alice');

async function sentBy(name, args) {
  await mcp.value(name, args);
  return backend.requests.at(-1);
}

/** The message of a call that is refused before anything is sent. */
async function refusalOf(name, args, expectedCode = 'INVALID_ARGUMENT') {
  const before = backend.requests.length;
  const { code, message } = await mcp.error(name, args);
  assert.deepEqual([code, backend.requests.length], [expectedCode, before], message);
  return message;
}

test("every style is spelled as in the specification's table", async () => {
  for (const [i, [place, , , ...spellings]] of STYLES.entries()) {
    for (const [j, color] of Object.values(COLORS).entries()) {
      if (!spellings[j]) continue;
      const { url, headers } = await sentBy(`style_${i}`, { color });
      const sent = { path: url.split('/')[2], query: url.split('?')[1], header: headers.color, cookie: headers.cookie };
      assert.equal(sent[place], spellings[j], STYLES[i].slice(0, 3).join(' '));
    }
  }
});

test('in no style can a value leave its segment, or its cookie', async () => {
  for (const [i, [place]] of STYLES.entries()) {
    if (place === 'cookie') {
      assert.equal((await sentBy(`style_${i}`, { color: 'a; b=c\r\n' })).headers.cookie, 'color=a%3B%20b%3Dc%0D%0A');
    }
    if (place !== 'path') continue;
    for (const color of ['', '.', [], {}, ['a', '..'], ['a/b'], { R: '../a' }]) {
      assert.match(await refusalOf(`style_${i}`, { color }), /^color must not be empty/);
    }
  }
});

test('inputs of one name each go to their own place, in the declared media types', async () => {
  const args = { id: 'p', query_id: 'q', header_id: 'h', cookie_id: 'c', ids: 'd', body_id: null };
  const { url, headers, text } = await sentBy('clash', args);
  assert.deepEqual([url, headers.id, headers.cookie, text], ['/clash/p?id=q', 'h', 'id=c; ids%5B%5D=d', '{"id":null}']);
  assert.equal(headers['content-type'], 'application/merge-patch+json; charset=utf-8');
  assert.equal(headers.accept, 'application/vnd.api+json, text/plain');
});

test('reserved characters, JSON and nested objects in a query', async () => {
  for (const [args, query] of [
    [{ path: 'a/b:c,%2F%z&d=e#+;[' }, 'path=a/b:c,%2F%25z%26d%3De%23%2B%3B%5B&'],
    [{ where: { a: [1, '&'] } }, 'where=%7B%22a%22%3A%5B1%2C%22%26%22%5D%7D&'],
    [{ deep: { a: { b: [1, null, 3] } } }, 'deep%5Ba%5D%5Bb%5D%5B0%5D=1&deep%5Ba%5D%5Bb%5D%5B2%5D=3&'],
    [{ order: { sort: ['a', 'b'] }, rest: { c: '' } }, 'sort=a&sort=b&c=&'],
    [{ words: [], deep: {}, rest: { a: null } }, ''],
  ]) {
    assert.equal((await sentBy('find', args)).url, `/find?${query}state=open`);
  }
});

test('a value that would be read as something else is refused', async () => {
  for (const [args, expected] of [
    [{ words: ['a b'] }, /^words must not hold " " within an item/],
    [{ 'X-Tags': ['a,b'] }, /^X-Tags must not hold ","/],
    [{ deep: { 'a][b': 1 } }, /^deep must not have a key .* bracket/],
    [{ rest: { a: { b: 1 } } }, /^rest must be a string/],
    [{ order: { admin: true } }, /^order.admin is not known/],
    ...['state', 'STATE', 'state[]', 'debug', 'path', '_method', 'access_token'].map((key) => [
      { rest: { [key]: 'x' } },
      /^rest may not have the key/,
    ]),
  ]) {
    assert.match(await refusalOf('find', args), expected);
  }
});

test('a body may be any JSON value, or text', async () => {
  for (const body of [[1, { a: 2 }], 'text', 0, false, null]) {
    const { text, headers } = await sentBy('put_any', { body });
    assert.deepEqual([text, headers['content-type']], [JSON.stringify(body), 'application/json']);
  }
  assert.equal((await sentBy('put_any')).headers['content-type'], undefined);
  const { text, headers } = await sentBy('post_text', { body: '# "\u00e9"\n' });
  assert.deepEqual([text, headers['content-type']], ['# "\u00e9"\n', 'text/markdown']);
  assert.match(await refusalOf('post_text', { body: 'a\0b' }), /NUL/);
});

const FIELDS = { text: 'a b&\u00e9\r\n', list: [1, 2], object: { a: 1 } };
const PAIRS = [['text', FIELDS.text], ['list', '1'], ['list', '2'], ['object', '{"a":1}']];

test('a form follows its encoding', async () => {
  const { text, headers } = await sentBy('post_form', { ...FIELDS, deep: { a: 1 }, joined: ['a', 'b'] });
  assert.equal(headers['content-type'], 'application/x-www-form-urlencoded');
  assert.deepEqual([...new URLSearchParams(text)], [...PAIRS, ['deep[a]', '1'], ['joined', 'a,b']]);
});

test("a multipart form is one that Node's own parser reads", async () => {
  const { text, headers } = await sentBy('post_parts', { body: FIELDS });
  assert.deepEqual([...(await new Response(text, { headers }).formData())], PAIRS);
  assert.deepEqual(text.match(/(?<=Content-Type: ).*/g), ['text/markdown', 'application/json']);
  assert.match(await refusalOf('post_parts', { body: { 'a"; filename="b': '' } }), /must not have a quote/);
});

test('Swagger 2.0: its base path, collection formats, bodies and forms', async () => {
  const list = ['a', 'b'];
  const got = await sentBy('get_things', { ids: list, csv: list, ssv: list, tsv: list, multi: list, pipes: list });
  assert.equal(got.url, '/v2/things/a,b?csv=a,b&ssv=a%20b&tsv=a%09b&multi=a&multi=b');
  assert.deepEqual([got.headers.pipes, got.headers.accept], ['a|b', 'application/xml']);
  const put = await sentBy('put_thing', { name: null });
  assert.deepEqual([put.text, put.headers['content-type']], ['{"name":null}', 'application/vnd.legacy+json']);
  const posted = await sentBy('moved_post_thing', { name: 'n', csv: list, multi: list });
  assert.deepEqual([posted.url, posted.text], ['/old/things', 'name=n&csv=a,b&multi=a&multi=b']);
});

const beIn = (org, name = 'alice') => (profiles.handler = () => ({ json: { org, name } }));

test('a bound name is filled wherever it is declared, in the declared type', async () => {
  const tools = (await mcp.tools()).filter(({ name }) => name.includes('order'));
  assert.doesNotMatch(JSON.stringify(tools), /org_?id/i);
  for (const org of ['7', 7]) {
    beIn(org);
    const { url, headers } = await sentBy('list_orders');
    assert.equal(url, '/orgs/7/orders?orgId=7&filter%5Borg_id%5D=7');
    assert.deepEqual([headers.cookie, headers['x-forwarded-user']], ['ORG_ID=7', 'alice']);
    const lines = [{ sku: 'a' }, {}];
    const filled = [{ sku: 'a', org_id: '7' }, { org_id: '7' }];
    assert.deepEqual((await sentBy('create_order', { lines })).json, { org_id: 7, lines: filled });
    assert.deepEqual((await sentBy('replace_orders', { body: lines })).json, filled);
    assert.deepEqual((await sentBy('tag_orders')).json, { org_id: '7' });
  }
});

test('no spelling of a bound name gets through', async () => {
  beIn('7');
  const ways = (object) => [
    ['list_orders', { rest: object }],
    ['list_orders', { filter: object }],
    ['create_order', { extra: { a: [object] } }],
    ['replace_orders', { body: [{}, object] }],
    ['tag_orders', { body: object }],
  ];
  for (const [tool, args] of ways({ origin_id: '8' })) await sentBy(tool, args);
  for (const key of ['org_id', 'ORG_ID', 'orgId', 'org id', 'org.id', 'org_id[]', '[org_id]', 'org_id.x', 'org_\u0131d']) {
    for (const [tool, args] of ways({ [key]: '8' })) {
      assert.match(await refusalOf(tool, args), /may not have the key/);
    }
  }
  assert.match(await refusalOf('create_order', { org_id: 8 }), /^org_id is not known/);
});

test('a bound value that cannot be placed is refused, and the arguments are not blamed', async () => {
  beIn('a&b');
  assert.equal((await sentBy('list_orders')).path, '/orgs/a%26b/orders');
  for (const [tool, org, name] of [
    ...['..', 'a/b', 'all'].map((value) => ['list_orders', value]),
    ...['a', '07', '7.0', '7 ', true].map((value) => ['create_order', value]),
    ...['a\r\nB: c', 'bob ', '\u00e9'].map((value) => ['tag_orders', '7', value]),
  ]) {
    beIn(org, name);
    await refusalOf(tool, {}, 'IDENTITY_INCOMPLETE');
  }
});

async function validatorFor(file) {
  // It refuses `nullable` without a `type`. Dropping that only makes it stricter.
  const definition = JSON.parse(fs.readFileSync(file, 'utf8'), (_, value) => {
    if (value?.nullable === true && !value.type) delete value.nullable;
    return value;
  });
  const ajvOpts = { strict: false, validateFormats: false };
  const validator = await new OpenAPIBackend({ definition, quick: true, ajvOpts }).init();
  return ({ method, url, headers, text, json }) => {
    const isForm = headers['content-type']?.includes('urlencoded');
    const body = isForm ? Object.fromEntries(new URLSearchParams(text)) : json;
    return validator.validateRequest({ method, path: url, headers, body }).errors;
  };
}

for (const [endpoint, { openapi }] of Object.entries(REAL)) {
  test(`an independent validator accepts the request of each tool of ${endpoint}`, async (t) => {
    const problemsWith = await validatorFor(openapi);
    const { mcp: caller } = await signIn(stack, 'alice', { endpoint });
    const tools = await caller.tools();
    for (const { name, inputSchema } of tools) {
      const args = { ...sampleOf(inputSchema), page_token: undefined };
      await caller.value(name, args);
      const sent = backend.requests.at(-1);
      assert.equal(problemsWith(sent), null, `${sent.method} ${sent.url} ${sent.text}`);
      assert.notEqual(problemsWith({ ...sent, url: `${sent.path}?undeclared=1` }), null);
    }
    t.diagnostic(`${tools.length} tools`);
    assert.ok(tools.length >= 3);
  });
}
