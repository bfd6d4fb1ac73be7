// The official example server behind the gateway, with a prefix, as the official clients see it.
// It speaks only the legacy era, so a modern client's calls cross eras.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { startEverything } from './support/everything.js';
import { connectSdk, MODERN, signIn, startStack } from './support/index.js';

const CLIENTS = [
  { generation: 1, revision: '2025-11-25' },
  { generation: 2, revision: '2025-11-25' },
  { generation: 2, revision: MODERN },
];
const TEXT_TEMPLATE = 'ev+demo://resource/dynamic/text/{resourceId}';
const DOCUMENT = 'ev+demo://resource/static/document/features.md';

let everything = await startEverything();
after(() => everything.stop());

const all = ['everything/*'];
const stack = await startStack({
  overlay: {
    backends: {
      everything: {
        mcp: everything.url,
        auth: 'none',
        prefix: 'ev_',
        trust_hints: true,
        sampling: true,
      },
    },
    endpoints: { default: { tools: ['reports/*', ...all], prompts: all, resources: all } },
  },
});

const names = (items) => items.map(({ name }) => name);
const texts = ({ content }) => content.map(({ text }) => text).join('\n');

for (const { generation, revision } of CLIENTS) {
  describe(`SDK ${generation} at ${revision}`, () => {
    let client;
    before(async () => {
      const capabilities = { elicitation: {}, sampling: {} };
      client = await connectSdk(stack, 'alice', { generation, revision, capabilities });
    });
    after(() => client.close());

    async function call(name, args, options) {
      const params = { name: `ev_${name}`, arguments: args };
      const result = await (generation === 1
        ? client.callTool(params, undefined, options)
        : client.callTool(params, options));
      assert.ok(!result.isError, texts(result));
      return result;
    }

    /** The first generation names a request by its schema, and the second by its method. */
    function answer(schema, reply) {
      const asked = [];
      const request = generation === 1 ? schema : schema.shape.method.value;
      client.setRequestHandler(request, ({ params }) => (asked.push(params), reply));
      return asked;
    }

    test("lists its tools with the prefix, beside the API's", async () => {
      const listed = names((await client.listTools()).tools);
      for (const name of ['ev_echo', 'ev_get-sum', 'ev_trigger-sampling-request', 'start_report'])
        assert.ok(listed.includes(name), `${name} is not among ${listed}`);
      assert.ok(!listed.includes('echo'));
    });

    test('gets text and images, with their annotations', async () => {
      assert.equal(texts(await call('echo', { message: 'héllo' })), 'Echo: héllo');
      const args = { messageType: 'success', includeImage: true };
      const [text, image] = (await call('get-annotated-message', args)).content;
      assert.deepEqual(text.annotations, { priority: 0.7, audience: ['user'] });
      assert.equal(image.mimeType, 'image/png');
      assert.equal(Buffer.from(image.data, 'base64').toString('latin1', 1, 4), 'PNG');
    });

    test('gets embedded resources and links, which it can read', async () => {
      const { content } = await call('get-resource-reference', { resourceId: 7 });
      const { resource } = content.find(({ type }) => type === 'resource');
      assert.equal(resource.uri, 'ev+demo://resource/dynamic/text/7');
      assert.match(resource.text, /^Resource 7:/);

      const [, link] = (await call('get-resource-links', { count: 1 })).content;
      assert.equal(link.type, 'resource_link');
      const [{ blob }] = (await client.readResource({ uri: link.uri })).contents;
      assert.match(Buffer.from(blob, 'base64').toString(), /^Resource 1:/);
    });

    test('gets structured output', async () => {
      const { structuredContent } = await call('get-structured-content', { location: 'New York' });
      assert.deepEqual(structuredContent, { temperature: 33, conditions: 'Cloudy', humidity: 82 });
    });

    test('follows progress', async () => {
      const steps = [];
      const onprogress = ({ progress, total }) => steps.push(`${progress}/${total}`);
      await call('trigger-long-running-operation', { duration: 0.06, steps: 3 }, { onprogress });
      assert.deepEqual(steps, ['1/3', '2/3', '3/3']);
    });

    test('lists and gets prompts', async () => {
      assert.ok(names((await client.listPrompts()).prompts).includes('ev_simple-prompt'));
      const get = async (name, args) =>
        (await client.getPrompt({ name, arguments: args })).messages.at(-1).content;
      assert.match((await get('ev_args-prompt', { city: 'Oslo' })).text, /in Oslo\?$/);
      const embedded = await get('ev_resource-prompt', { resourceType: 'Text', resourceId: '3' });
      assert.equal(embedded.resource.uri, 'ev+demo://resource/dynamic/text/3');
    });

    test('lists and reads resources and templates', async () => {
      assert.ok((await client.listResources()).resources.some(({ uri }) => uri === DOCUMENT));
      const [document] = (await client.readResource({ uri: DOCUMENT })).contents;
      assert.equal(document.uri, DOCUMENT);
      assert.match(document.text, /^# Everything Server/);

      const { resourceTemplates } = await client.listResourceTemplates();
      assert.ok(resourceTemplates.some(({ uriTemplate }) => uriTemplate === TEXT_TEMPLATE));
      const uri = TEXT_TEMPLATE.replace('{resourceId}', '42');
      assert.match((await client.readResource({ uri })).contents[0].text, /^Resource 42:/);
    });

    test('completes the arguments of prompts and templates', async () => {
      const values = async (ref, name, value, context) =>
        (await client.complete({ ref, argument: { name, value }, context })).completion.values;
      const prompt = { type: 'ref/prompt', name: 'ev_completable-prompt' };
      assert.deepEqual(await values(prompt, 'department', 'S'), ['Sales', 'Support']);
      const context = { arguments: { department: 'Sales' } };
      assert.deepEqual(await values(prompt, 'name', 'E', context), ['Eve']);
      const template = { type: 'ref/resource', uri: TEXT_TEMPLATE };
      assert.deepEqual(await values(template, 'resourceId', '5'), ['5']);
    });

    if (revision === MODERN) {
      test('is told why a tool cannot ask it for input', async () => {
        const params = { name: 'ev_trigger-elicitation-request', arguments: {} };
        const result = await client.callTool(params);
        assert.equal(result.isError, true);
        assert.match(texts(result), /speaks an older MCP than this client/);
      });
      return;
    }

    test('is asked to fill in a form', async () => {
      const asked = answer(ElicitRequestSchema, { action: 'accept', content: { name: 'Ada' } });
      assert.match(texts(await call('trigger-elicitation-request', {})), /Name: Ada/);
      assert.deepEqual(asked[0].requestedSchema.required, ['name']);
    });

    test('is asked for a sample', async () => {
      const content = { type: 'text', text: 'Forty-two' };
      const asked = answer(CreateMessageRequestSchema, { role: 'assistant', model: 'm', content });
      assert.match(texts(await call('trigger-sampling-request', { prompt: 'Why?' })), /Forty-two/);
      assert.match(asked[0].messages[0].content.text, /Why\?$/);
    });
  });
}

// It answers 400 for a session that it has forgotten, where the specification says 404.
test('calls go on after the server has restarted', async () => {
  const { mcp } = await signIn(stack, 'alice');
  const echo = async (message) => texts(await mcp.call('ev_echo', { message }));
  assert.equal(await echo('before'), 'Echo: before');
  await everything.stop();
  everything = await startEverything(everything.port);
  assert.equal(await echo('after'), 'Echo: after');
});
