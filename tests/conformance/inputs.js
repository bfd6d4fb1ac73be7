// The fixture's tools and prompts that ask the client for something. The SDK sends what they ask
// as an input_required result in the modern era, and as requests of its own in the legacy era.
import { randomBytes } from 'node:crypto';
import { createRequestStateCodec, inputRequired } from '@modelcontextprotocol/server';

const states = createRequestStateCodec({ key: randomBytes(32) });
export const verifyState = states.verify;

const form = (message, properties, required = Object.keys(properties)) => ({
  method: 'elicitation/create',
  params: { message, requestedSchema: { type: 'object', properties, required } },
});

const sample = (text) =>
  inputRequired.createMessage({
    messages: [{ role: 'user', content: { type: 'text', text } }],
    maxTokens: 100,
  });

const STRING = { type: 'string' };
const NAME = form('Your name?', { name: STRING });
const COLOR = form('Your color?', { color: STRING });
const CONFIRM = form('Go on?', { ok: { type: 'boolean' } });
const GREETING = sample('Write a greeting.');
const ROOTS = inputRequired.listRoots();

const DEFAULTS = {
  name: { type: 'string', default: 'John Doe' },
  age: { type: 'integer', default: 30 },
  score: { type: 'number', default: 95.5 },
  status: { type: 'string', enum: ['active', 'inactive', 'pending'], default: 'active' },
  verified: { type: 'boolean', default: true },
};

const numbered = (word) => [1, 2, 3].map((number) => `${word}${number}`);
const TITLED = numbered('value').map((value) => ({ const: value, title: value.toUpperCase() }));
const ENUMS = {
  untitledSingle: { type: 'string', enum: numbered('option') },
  titledSingle: { type: 'string', oneOf: TITLED },
  legacyEnum: { type: 'string', enum: numbered('opt'), enumNames: numbered('Option ') },
  untitledMulti: { type: 'array', items: { type: 'string', enum: numbered('option') } },
  titledMulti: { type: 'array', items: { anyOf: TITLED } },
};

const isAnswered = (inputRequests, { inputResponses }) =>
  Object.keys(inputRequests).every((key) => inputResponses?.[key]);

/** Asks until everything is answered, and returns the answers. */
const ask = (inputRequests, context) =>
  isAnswered(inputRequests, context)
    ? `Answers: ${JSON.stringify(context.inputResponses)}`
    : inputRequired({ inputRequests });

/** Asks round by round. The signed state holds the number of the round that was asked. */
async function askInRounds(rounds, context) {
  const asked = context.requestState();
  const round = asked === undefined ? 0 : asked + Number(isAnswered(rounds[asked], context));
  if (round === rounds.length) return `state-ok: ${JSON.stringify(context.inputResponses)}`;
  return inputRequired({ inputRequests: rounds[round], requestState: await states.mint(round) });
}

const asking = (name, inputRequests) => ({
  name,
  description: 'Asks the client for input.',
  run: (_, context) => ask(inputRequests, context),
});

const askingInRounds = (name, ...rounds) => ({
  name,
  description: 'Asks the client for input, and keeps state.',
  run: (_, context) => askInRounds(rounds, context),
});

const takes = (name) => ({ type: 'object', properties: { [name]: STRING }, required: [name] });

export const inputTools = [
  {
    name: 'test_sampling',
    description: 'Has the client answer a prompt.',
    inputSchema: takes('prompt'),
    run: ({ prompt }, context) => ask({ reply: sample(prompt) }, context),
  },
  {
    name: 'test_elicitation',
    description: 'Shows a form with a message.',
    inputSchema: takes('message'),
    run: ({ message }, context) =>
      ask({ user: form(message, { username: STRING, email: STRING }) }, context),
  },
  {
    name: 'test_input_required_result_capabilities',
    description: 'Asks for what the client can give.',
    run(_, context) {
      const { elicitation, sampling } = context.capabilities;
      const requests = { ...(elicitation && { name: NAME }), ...(sampling && { text: GREETING }) };
      return ask(requests, context);
    },
  },
  asking('test_elicitation_sep1034_defaults', { user: form('Is this right?', DEFAULTS, []) }),
  asking('test_elicitation_sep1330_enums', { choices: form('Choose.', ENUMS, []) }),
  asking('test_missing_capability', { greeting: GREETING }),
  asking('test_streaming_elicitation', { user_name: NAME }),
  asking('test_input_required_result_elicitation', { user_name: NAME }),
  asking('test_input_required_result_sampling', { capital_question: sample('Name a capital.') }),
  asking('test_input_required_result_list_roots', { client_roots: ROOTS }),
  askingInRounds('test_input_required_result_request_state', { confirm: CONFIRM }),
  askingInRounds('test_input_required_result_tampered_state', { confirm: CONFIRM }),
  askingInRounds('test_input_required_result_multi_round', { step1: NAME }, { step2: COLOR }),
  askingInRounds('test_input_required_result_multiple_inputs', {
    user_name: NAME,
    greeting: GREETING,
    client_roots: ROOTS,
  }),
];

export const inputPrompts = [
  asking('test_input_required_result_prompt', {
    user_context: form('About what?', { context: STRING }),
  }),
];
