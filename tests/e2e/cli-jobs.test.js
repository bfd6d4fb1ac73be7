// What `tenantgate lock` makes of a tool's job block.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stringify } from 'yaml';
import { configWith, openapi, Project } from './support/cli.js';

const TEXT = { type: 'string' };
const object = (properties, rest) => ({ type: 'object', properties, ...rest });
const query = (name, rest) => ({ name, in: 'query', required: true, schema: TEXT, ...rest });
const replying = (schema) => ({ 200: { content: { 'application/json': { schema } } } });
const REGION = query('region', { schema: { ...TEXT, default: 'us' } });

const OPERATIONS = {
  start: {
    parameters: [query('project'), REGION, query('label', { required: false })],
    responses: replying(object({ job: { $ref: '#/components/schemas/Job' } })),
  },
  status: {
    parameters: [query('project'), query('id'), REGION, query('label', { required: false })],
    responses: replying({ $ref: '#/components/schemas/Job' }),
  },
  result: { parameters: [query('job')] },
  cancel: { parameters: [query('project'), query('handle')] },
  paged: { parameters: [query('run'), query('id', { required: false })] },
  vague: { parameters: [query('first'), query('second')] },
  labelled: { parameters: [query('id'), query('label')] },
  open: { parameters: [query('id')], responses: replying({ allOf: [object({ a: TEXT })], properties: { b: TEXT } }) },
  broken: { servers: [{ url: '/v2' }] },
};
const API = openapi(
  Object.fromEntries(
    Object.entries(OPERATIONS).map(([operationId, operation]) => [
      `/${operationId}`,
      { [['start', 'cancel'].includes(operationId) ? 'post' : 'get']: { operationId, ...operation } },
    ]),
  ),
  { components: { schemas: { Job: object({ id: TEXT, status: TEXT }) } } },
);
const JOB = { id: 'job.id', status: 'status', result: 'result', cancel: 'cancel' };

const configFor = (change, exposed) => configWith({ tools: { start: { job: { ...JOB, ...change } } } }, exposed);
const lockWith = (t, change) => new Project(t, { 'api.yaml': API, 'tenantgate.yaml': configFor(change) }).lock();

test('the defaults find the argument for the id, and carry those that the API requires', async (t) => {
  const { states, ...job } = (await lockWith(t)).tools.start.job;
  assert.deepEqual(job, {
    id_field: 'job.id',
    status: { tool: 'status', id_argument: 'id', carried: ['project', 'region'] },
    result: { tool: 'result', id_argument: 'job', carried: [] },
    cancel: { tool: 'cancel', id_argument: 'handle', carried: ['project'] },
    state_field: 'status',
    poll_seconds: 2,
    keep_seconds: 86400,
  });
  assert.deepEqual([states.succeeded, states.error, states.canceled], ['completed', 'failed', 'cancelled']);
});

test('a job names its tools as clients see them, after any rename', async (t) => {
  const configNaming = (status) => configWith({
    tools: { start: { name: 'begin', job: { ...JOB, status } }, status: { name: 'poll' } },
  });
  const project = new Project(t, { 'api.yaml': API, 'tenantgate.yaml': configNaming('poll') });
  assert.equal((await project.lock()).tools.begin.job.status.tool, 'poll');
  project.write({ 'tenantgate.yaml': configNaming('status') });
  assert.match((await project.tryLock()).stderr, /yaml:\d+: status was renamed, so write poll/);
});

test('written states replace the usual ones of their ending, and win over the others', async (t) => {
  const { states } = (await lockWith(t, { states: { completed: ['Stopped'], failed: [] } })).tools.start.job;
  const usual = { cancelled: 'cancelled', canceled: 'cancelled', aborted: 'cancelled' };
  assert.deepEqual(states, { stopped: 'completed', ...usual });
});

test('id_argument wins over the name of the field, in the tools that have it', async (t) => {
  const { job } = (await lockWith(t, { result: 'paged', id_argument: 'run' })).tools.start;
  assert.deepEqual([job.result.id_argument, job.status.id_argument], ['run', 'id']);
});

test('any field passes where the reply is not fully described', async (t) => {
  for (const status of ['result', 'open']) {
    assert.equal((await lockWith(t, { status, state_field: 'x.y' })).tools.start.job.state_field, 'x.y');
  }
});

test("the job is under its tool's hash and the config's", async (t) => {
  const [one, other] = [await lockWith(t), await lockWith(t, { poll_seconds: 3 })];
  assert.notEqual(one.tools.start.hash, other.tools.start.hash);
  assert.notEqual(one.json.config_hash, other.json.config_hash);
  assert.equal(one.tools.status.hash, other.tools.status.hash);
});

test('a mistake in a job is named with its line and its fix', async (t) => {
  const project = new Project(t, { 'api.yaml': API, 'tenantgate.yaml': configFor() });
  await project.lock();
  const partial = configFor();
  partial.endpoints.other = { user_source: 'main', tools: ['api/sta*', 'api/result'] };
  for (const [config, line, expected] of [
    [configFor({ id: 'job.ref' }), 'id: job.ref', /reply of start has no field job\.ref; set `id`/],
    [configFor({ id: 'job..id' }), 'id: job..id', /a path with dots/],
    [configFor({ id: { env: 'FIELD' } }), 'id:', /FIELD/],
    [configFor({ state_field: 'state' }), 'state_field: state', /reply of status has no field state/],
    [configFor({ status: 'getStatus' }), 'status: getStatus', /no tool named getStatus; correct/],
    [configFor({ status: 'start' }), 'status: start', /starts the job; name another/],
    [configFor({ result: 'cancel' }), 'result: cancel', /must be a read; .*`risk: read`/],
    [configFor({ result: 'broken' }), 'result: broken', /broken was skipped/],
    [configFor({ result: 'vague' }), 'result: vague', /which argument of vague .* Set id_argument/],
    [configFor({ result: 'labelled' }), 'result: labelled', /needs label, which a call of start may lack/],
    [configFor({ result: undefined }), 'job:', /result/],
    [configFor({ id_argument: 'ref' }), 'id_argument: ref', /none of the job's tools has .* ref/],
    [configFor({ states: { completed: ['end'], failed: ['END'] } }), '- END', /"end" is listed twice/],
    [configFor({ states: { completed: [] } }), 'completed: []', /at least 1/],
    [configFor({ keep_seconds: 1 }), 'keep_seconds: 1', /60/],
    [partial, 'cancel: cancel', /endpoint other exposes start, so add api\/cancel to its tools/],
    [configWith({ tools: { 'sta*': { job: JOB } } }), 'sta*:', /a job belongs to one tool/],
  ]) {
    const text = stringify(config);
    project.write({ 'tenantgate.yaml': text });
    const { status, stderr } = await project.tryLock();
    const [, number, message] = /tenantgate\.yaml:(\d+): (.*)/.exec(stderr) ?? assert.fail(line);
    assert.deepEqual([status, text.split('\n')[number - 1].trim()], [1, line], stderr);
    assert.match(message, expected);
  }
});
