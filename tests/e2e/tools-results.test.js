// Pages, chosen fields, text, and results that are too long.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { exposing, startBackend } from './support/backend.js';
import { ROOT } from './support/folders.js';
import { signIn, startStack } from './support/index.js';

const backend = await startBackend();
const projects = (settings) =>
  backend.config({
    openapi: join(ROOT, 'tests/e2e/fixtures/projects.openapi.yaml'),
    bind: { query: { viewer: 'subject' } },
    ...settings,
  });
const stack = await startStack({
  overlay: exposing({
    all: projects(),
    slim: projects({
      prefix: 'slim_',
      tools: { slim_list_projects: { result_fields: ['id', 'owner.login'] } },
    }),
  }),
});
const { mcp } = await signIn(stack, 'alice');

const ORG = { org_id: 'a' };
const list = (args) => mcp.value('list_projects', { ...ORG, ...args });
const linking = (link, json = []) => (backend.handler = () => ({ json, headers: { link } }));

test('the model walks every page with the tokens that it is given', async () => {
  backend.handler = ({ query }) => {
    const page = Number(query.get('page') ?? 1);
    const url = (n) => `<https://public.example/organizations/7/projects?state=open&page=${n}>`;
    const link = [`${url(1)}; rel="first"`, ...(page < 3 ? [`${url(page + 1)}; rel="next"`] : [])];
    return { json: [{ id: page }], headers: { link } };
  };
  const seen = [];
  let page_token;
  do {
    const { result, _next_page } = await list({ state: 'open', page_token });
    seen.push(result[0].id);
    page_token = _next_page?.page_token;
  } while (page_token);
  assert.deepEqual(seen, [1, 2, 3]);
  assert.equal(backend.requests.at(-1).url, '/v1/orgs/a/projects?state=open&page=3&viewer=alice');
});

test('a link changes neither the route nor a bound value', async () => {
  linking('</v1/orgs/b/export?viewer=bob&Viewer[]=bob&after=x y#z>; rel=next');
  const { _next_page } = await list();
  await list({ page_token: _next_page.page_token });
  assert.equal(backend.requests.at(-1).url, '/v1/orgs/a/projects?after=x%20y&viewer=alice');
});

test('a value that is bound inside an object stays on later pages', async () => {
  const args = { ...ORG, filter: { state: 'open' } };
  for (const link of ['<?page=2>; rel=next', '<?page=2&filter[viewer]=bob>; rel=next']) {
    linking(link);
    const { page_token } = (await mcp.value('list_tasks', args))._next_page;
    await mcp.value('list_tasks', { ...args, page_token });
    const { query } = backend.requests.at(-1);
    assert.deepEqual([query.get('page'), query.getAll('filter[viewer]')], ['2', ['alice']]);
  }
});

test('a page token works only for its connection, tool and arguments', async () => {
  linking('<?page=2>; rel=next');
  const { page_token } = (await list())._next_page;
  await list({ page_token });
  const other = (await signIn(stack, 'bob')).mcp;
  const sent = backend.requests.length;
  for (const [caller, tool, args] of [
    [other, 'list_projects', { ...ORG, page_token }],
    [mcp, 'slim_list_projects', { ...ORG, page_token }],
    [mcp, 'list_projects', { org_id: 'b', page_token }],
    [mcp, 'list_projects', { ...ORG, state: 'closed', page_token }],
    [mcp, 'list_projects', { ...ORG, page_token: 'page=2' }],
  ]) {
    assert.match((await caller.error(tool, args)).message, /page_token is not one/);
  }
  assert.equal(backend.requests.length, sent);
});

test('a next page that cannot be reached is still mentioned', async () => {
  for (const link of ['</page/2>; rel=next', '</page/2?viewer=alice>; rel=next']) {
    linking(link, { _next_page: 'theirs' });
    assert.deepEqual(await list(), {
      _next_page: { note: 'There are more results than these.' },
      result: { _next_page: 'theirs' },
    });
  }
  linking('</page/2>; rel=next', {});
  assert.deepEqual(Object.keys(await list()), ['_next_page']);
});

test('only the chosen fields reach the model, or else nothing does', async () => {
  backend.handler = () => ({ json: [{ id: 1, cost: 9, owner: { login: 'a', email: 'private' } }] });
  assert.deepEqual(await mcp.value('slim_list_projects', ORG), {
    result: [{ id: 1, owner: { login: 'a' } }],
  });
  for (const reply of [
    { headers: { 'content-type': 'text/plain' }, body: 'private' },
    { body: '{"id":1,"id":"private"}' },
  ]) {
    backend.handler = () => reply;
    assert.equal((await mcp.error('slim_list_projects', ORG)).code, 'BACKEND_RESPONSE_INVALID');
  }
  assert.doesNotMatch(mcp.transcript.join(), /private"/);
});

test('text stays text, and a page from a proxy is no answer', async () => {
  const reply = (type, body) => (backend.handler = () => ({ headers: { 'content-type': type }, body }));
  for (const [type, body, result = body] of [
    ['application/xml', '<a b="c">\n</a>'],
    ['text/csv; charset=utf-8', '\ufeffa,b\r\n', 'a,b\r\n'],
    ['text/plain', '1.10'],
    ['text/plain', Buffer.from('caf\xe9', 'latin1'), 'caf\ufffd'],
    ['text/plain', '[1]', [1]],
  ]) {
    reply(type, body);
    assert.deepEqual(await mcp.value('export_projects', ORG), { result });
  }
  for (const [type, body] of [
    ['text/html', '<h1>Sign in</h1>'],
    ['image/png', 'PNG'],
    ['text/plain', 'a\0b'],
  ]) {
    reply(type, body);
    assert.equal((await mcp.error('export_projects', ORG)).code, 'BACKEND_RESPONSE_INVALID');
  }
});

test('a result of over 100,000 characters is cut, and says so', async () => {
  const items = (count) => Array.from({ length: count }, (_, id) => ({ id, text: 'é'.repeat(80) }));
  backend.handler = () => ({ json: items(950) });
  assert.deepEqual(await list(), { result: items(950) });

  linking('<?page=2>; rel=next', { items: items(3000), total: 3000 });
  const { content, structuredContent: cut } = await mcp.call('list_projects', ORG);
  assert.ok(content[0].text.length <= 100_000 && content[0].text.length > 98_000);
  assert.deepEqual(JSON.parse(content[0].text), cut);
  assert.deepEqual([cut.items, cut.total], [items(cut.items.length), 3000]);
  assert.match(cut._truncated, new RegExp(`first ${cut.items.length} of 3000 items.*next page`));

  const written = await mcp.value('create_project', { ...ORG, title: 't', author_id: 1 });
  assert.match(written._truncated, /do not send it again/);
});
