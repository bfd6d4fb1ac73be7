// The upstream that the suite's scenarios call by fixed names. `conformance server --scenario NAME`
// prints what a failing scenario expects of it.
import { setTimeout as pause } from 'node:timers/promises';
import { startUpstream } from '../e2e/support/upstream.js';
import { inputPrompts, inputTools, verifyState } from './inputs.js';

/** One pixel. */
const PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABAQAAAAA3bvkkAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==';
/** Two samples of silence. */
const WAV = 'UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA==';

const text = (text) => ({ type: 'text', text });
const image = { type: 'image', mimeType: 'image/png', data: PNG };
const embedded = (uri, text) => ({
  type: 'resource',
  resource: { uri, mimeType: 'text/plain', text },
});
const result = (...content) => ({ content });
const messages = (...contents) => ({
  messages: contents.map((content) => ({ role: 'user', content })),
});

/** Reports three steps, far enough apart that each travels alone. */
async function inSteps(report) {
  for (const percent of [0, 50, 100]) {
    await report(percent);
    await pause(50);
  }
  return 'Done.';
}

const logSteps = (_, { log }) => inSteps((percent) => log('info', `${percent}% done`));

const contentTools = [
  { name: 'test_simple_text', description: 'Returns text.', run: () => 'Some text.' },
  { name: 'test_image_content', description: 'Returns an image.', run: () => result(image) },
  {
    name: 'test_audio_content',
    description: 'Returns audio.',
    run: () => result({ type: 'audio', mimeType: 'audio/wav', data: WAV }),
  },
  {
    name: 'test_embedded_resource',
    description: 'Returns a resource.',
    run: () => result(embedded('test://embedded-resource', 'An embedded text.')),
  },
  {
    name: 'test_multiple_content_types',
    description: 'Returns text, an image and a resource.',
    run: () => result(text('Three kinds:'), image, embedded('test://mixed', 'The third.')),
  },
  {
    name: 'test_error_handling',
    description: 'Fails.',
    run: () => ({ ...result(text('This tool always fails.')), isError: true }),
  },
  {
    name: 'test_tool_with_progress',
    description: 'Reports its progress.',
    run: (_, { progress }) => inSteps((percent) => progress(percent, 100)),
  },
  { name: 'test_tool_with_logging', description: 'Logs its steps.', run: logSteps },
  {
    name: 'test_logging_tool',
    description: 'Logs one line.',
    run: (_, { log }) => log('info', 'A line.').then(() => 'Logged.'),
  },
];

/** Only unscored scenarios use these. */
const schemaTools = [
  {
    name: 'test_header_argument',
    description: 'Takes an argument that is mirrored in a header.',
    inputSchema: {
      type: 'object',
      properties: { region: { type: 'string', 'x-mcp-header': 'Region' } },
    },
    run: ({ region }) => `The region is ${region}.`,
  },
  {
    name: 'json_schema_2020_12_tool',
    description: 'Has a schema with references and conditions.',
    inputSchema: {
      $schema: 'https://json-schema.org/draft/2020-12/schema',
      type: 'object',
      $defs: { address: { $anchor: 'addressDef', type: 'object' } },
      properties: {
        address: { $ref: '#/$defs/address' },
        contactMethod: { enum: ['phone', 'email'] },
        phone: { type: 'string' },
        email: { type: 'string' },
      },
      allOf: [{ anyOf: [{ required: ['phone'] }, { required: ['email'] }] }],
      if: { properties: { contactMethod: { const: 'phone' } }, required: ['contactMethod'] },
      then: { required: ['phone'] },
      else: { required: ['email'] },
      additionalProperties: false,
    },
  },
];

const prompts = [
  { name: 'test_simple_prompt', description: 'Plain text.', run: () => 'Say hello.' },
  {
    name: 'test_prompt_with_arguments',
    description: 'Repeats two arguments.',
    arguments: ['arg1', 'arg2'].map((name) => ({ name, required: true })),
    run: ({ arg1, arg2 }) => `Compare ${arg1} with ${arg2}.`,
    complete: ({ value }) => ['paris', 'park', 'test'].filter((word) => word.startsWith(value)),
  },
  {
    name: 'test_prompt_with_embedded_resource',
    description: 'Holds a resource.',
    arguments: [{ name: 'resourceUri', required: true }],
    run: ({ resourceUri }) => messages(embedded(resourceUri, 'A note.'), text('Sum it up.')),
  },
  {
    name: 'test_prompt_with_image',
    description: 'Holds an image.',
    run: () => messages(image, text('Describe it.')),
  },
];

const resources = [
  { name: 'text', uri: 'test://static-text', description: 'Text.', mimeType: 'text/plain' },
  { name: 'watched', uri: 'test://watched-resource', description: 'For subscribers.' },
  {
    name: 'binary',
    uri: 'test://static-binary',
    description: 'An image.',
    mimeType: 'image/png',
    run: (_, { params: { uri } }) => ({ contents: [{ uri, mimeType: 'image/png', blob: PNG }] }),
  },
];

const templates = [
  {
    name: 'data',
    uriTemplate: 'test://template/{id}/data',
    description: 'A record by its id.',
    mimeType: 'application/json',
    run: ({ id }) => JSON.stringify({ id }),
  },
];

/** A tool that adds a tool or a prompt to the server, and announces it. */
const changeTool = (up, kind) => ({
  name: `test_trigger_${kind}_change`,
  description: `Adds a ${kind}.`,
  async run() {
    const list = up[`${kind}s`];
    list.push({ name: `added_${kind}_${list.length}`, description: 'Added later.' });
    await up.notify(`notifications/${kind}s/list_changed`);
    return 'Added.';
  },
});

/** Refuses a request that another site's page sent, as a server on loopback must. */
const refuseOtherOrigins = ({ headers: { origin } }) =>
  origin && !/^http:\/\/127\.0\.0\.1:\d+$/.test(origin) ? { status: 403 } : true;

export async function startFixture() {
  const up = await startUpstream({
    prompts: [...prompts, ...inputPrompts],
    resources,
    templates,
    verifyState,
    // Plain JSON until there is something to stream, so that an error can have its HTTP status.
    responseMode: 'auto',
    authorize: refuseOtherOrigins,
  });
  const hinted = (annotations) => (tool) => ({ ...tool, annotations });
  up.tools = [
    ...[...contentTools, ...inputTools, ...schemaTools].map(hinted({ readOnlyHint: true })),
    ...[changeTool(up, 'tool'), changeTool(up, 'prompt')].map(hinted({ destructiveHint: false })),
  ];
  return up;
}
