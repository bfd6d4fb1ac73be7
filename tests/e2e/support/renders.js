// A backend double that runs jobs, which end when a test says so, and clients that follow them.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { beforeEach } from 'node:test';
import { startDouble } from './double.js';
import { ROOT } from './folders.js';
import { assertConforms, assertConformsToTasks } from './mcp-schema.js';
import { McpCaller, MODERN } from './mcp.js';

export const LEGACY = '2025-11-25';
export const FORMS = [LEGACY, MODERN];
export const EXTENSION = { extensions: { 'io.modelcontextprotocol/tasks': {} } };
export const RENDER = { name: 'start_render', arguments: { project: 'film', scene: 'dawn' } };
export const OUTPUT = { frames: 24, url: 'https://cdn.example/dawn.mp4' };

const JOBS = {
  start_render: {
    job: {
      id: 'render.ref',
      status: 'get_render',
      result: 'get_output',
      cancel: 'stop_render',
      state_field: 'phase',
      states: { failed: ['Crashed'] },
      message_field: 'note.text',
      progress_field: 'percent',
      poll_seconds: 1,
      keep_seconds: 3600,
    },
  },
  start_scan: {
    job: { id: 'name', status: 'get_scan', result: 'get_scan', state_field: 'done', states: { completed: ['true'] } },
  },
};

const ROUTES = {
  start: /^POST \/(projects\/film\/renders|scans)$/,
  status: /^GET \/(?:projects\/film\/renders|scans)\/(\d+)$/,
  result: /^GET \/projects\/film\/renders\/(\d+)\/output$/,
  cancel: /^DELETE \/projects\/film\/renders\/(\d+)$/,
};

/**
 * `latest` is the newest job, as {ref, status}, where `status` is its status reply. `instead` may
 * hold a reply, or a function of the job, for each of start, status, result and cancel.
 */
export async function startRenders() {
  const jobs = new Map();
  let lastRef = 2n ** 53n; // No double holds the odd numbers above this.
  const usually = {
    start(_job, { path }) {
      const ref = String(lastRef + 1n);
      lastRef += 2n;
      renders.latest = { ref, status: { phase: 'Queued' } };
      jobs.set(ref, renders.latest);
      return { status: 202, body: path === '/scans' ? `{"name":"${ref}"}` : `{"render":{"ref":${ref}}}` };
    },
    status: (job) => ({ json: job.status }),
    result: (job) => (job.status.phase === 'DONE' ? { json: OUTPUT } : { status: 409 }),
    cancel(job) {
      job.status = { phase: 'Canceled' };
      return { json: { phase: 'success' } }; // Of the request, not of the job.
    },
  };
  const renders = await startDouble((request) => {
    const line = `${request.method} ${request.path}`;
    const [role, route] = Object.entries(ROUTES).find(([, one]) => one.test(line)) ?? [];
    const job = jobs.get(route?.exec(line)[1]);
    if (role !== 'start' && !job) return { status: 404 };
    request.role = role;
    const reply = renders.instead[role] ?? usually[role];
    return typeof reply === 'function' ? reply(job, request) : reply;
  });
  beforeEach(() => {
    renders.instead = {};
    renders.requests.length = 0;
  });
  renders.calls = (role) => renders.requests.filter((request) => request.role === role).length;
  renders.config = (settings) => ({
    openapi: join(ROOT, 'tests/e2e/fixtures/renders.openapi.yaml'),
    url: renders.url,
    auth: { provider: 'reports' },
    tools: JOBS,
    ...settings,
  });
  return renders;
}

/** The definition that each method's result must fit: in 2025-11-25, and in the extension. */
const RESULTS = {
  'tools/call': ['CreateTaskResult', 'CreateTaskResult'],
  'tasks/get': ['GetTaskResult', 'GetTaskResult'],
  'tasks/cancel': ['CancelTaskResult', 'CancelTaskResult'],
  'tasks/result': ['CallToolResult'],
  'tasks/list': ['ListTasksResult'],
  'tasks/update': [undefined, 'UpdateTaskResult'],
};

/** A client that asks for tasks in either form, and checks what it gets against the schemas. */
export class TaskCaller extends McpCaller {
  constructor(url, token, revision) {
    super(url, { token, revision, capabilities: EXTENSION });
    this.isModern = revision === MODERN;
  }

  async checked(method, params) {
    const result = await this.result(method, params);
    const [legacy, extension] = RESULTS[method];
    assertConforms(this.revision, this.isModern ? 'Result' : legacy, result);
    if (this.isModern) assertConformsToTasks(extension, result);
    if (result.result) assertConforms(MODERN, 'CallToolResult', result.result);
    return result;
  }

  /** The params of a call that asks for a task. */
  asking = (call) => (this.isModern ? call : { ...call, task: { ttl: 1000 } });

  /** Starts a job, and returns its task. */
  async start(call = RENDER) {
    const result = await this.checked('tools/call', this.asking(call));
    assert.equal(result.resultType, this.isModern ? 'task' : undefined);
    return this.isModern ? result : result.task;
  }

  get = ({ taskId }) => this.checked('tasks/get', { taskId });
  cancel = ({ taskId }) => this.checked('tasks/cancel', { taskId });

  /** The method that gives a task's tool result. */
  get fetching() {
    return this.isModern ? 'tasks/get' : 'tasks/result';
  }

  async outcome({ taskId }) {
    const result = await this.checked(this.fetching, { taskId });
    return this.isModern ? result.result : result;
  }

  /** Sends a request that must get a JSON-RPC error, and returns that. */
  async refusal(method, params, status = 200) {
    const reply = await this.send(method, params);
    assert.deepEqual([reply.status, reply.json.result], [status, undefined], reply.text);
    assertConforms(this.revision, 'JSONRPCErrorResponse', reply.json);
    return reply.json.error;
  }
}
