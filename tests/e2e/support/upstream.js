// An MCP server of either era, on the official server SDK, for the gateway to federate.
//
//   const up = await startUpstream({
//     tools: [{ name: 'echo', run: ({ words }) => words }],
//     prompts: [{ name: 'greet', run: () => 'Hello', complete: ({ name, value }) => ['a'] }],
//     resources: [{ name: 'a', uri: 'file:///a', run: () => 'text' }],
//     templates: [{ name: 'b', uriTemplate: 'file:///b/{id}', run: ({ id }) => id }],
//   });
//
// Each item is its MCP definition plus `run(args, context)`, which returns the MCP result, or a
// string as short for one text. A tool's inputSchema defaults to any object. A template's args are
// its variables. `complete(argument, context)` returns the values.
//
// The context is the SDK's `mcpReq`: signal, _meta, notify, log, send, inputResponses,
// requestState(). It also has era, params, headers, sessionId, capabilities (the client's) and
// progress(progress, total, message). To ask for input in either era, return the SDK's
// inputRequired(). In the legacy era `send` asks on the call's own stream, and `elicitInput` and
// `requestSampling` on the session's GET stream.
//
// Options, which are also properties that may be changed later:
//   tools, prompts, resources, templates, instructions
//   eras           ['legacy', 'modern'], or one of them
//   pageSize       items on a page of each list
//   capabilities   what it declares; by default, everything
//   authorize(request)
//                  false refuses with 401, and {status, headers, json} with that reply
//   intercept(request, response, body)
//                  true if it has seen to the response itself; it runs first
// Fixed options: json (plain JSON replies instead of SSE), tls, port, verifyState (the SDK's
// requestState.verify) and responseMode (the SDK's, for the modern era).
//
// Other properties:
//   url, origin, port
//   requests       each {method, path, query, headers, body}; `method` is HTTP's, `body` is parsed
//   received(method)  those of them with this JSON-RPC method
//   sessions       a Map of the legacy sessions by id: {server, transport, subscriptions}
//   listeners()    how many GET and subscriptions/listen streams are open
//   notify(method, params)
//                  to every listener of either era; an update goes to its subscribers only
//   stop(), start()   the same port again, with every session forgotten
//
// It does not keep the process alive.
import { randomUUID } from 'node:crypto';
import {
  NodeStreamableHTTPServerTransport,
  toNodeHandler,
  toWebRequest,
} from '@modelcontextprotocol/node';
import {
  createMcpHandler,
  isLegacyRequest,
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  Server,
  UriTemplate,
} from '@modelcontextprotocol/server';
import { startDouble } from './double.js';

const CAPABILITIES = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
};

const UPDATED = 'notifications/resources/updated';

/** What the SDK's event bus calls each notification. */
const EVENTS = {
  'notifications/tools/list_changed': 'tools_list_changed',
  'notifications/prompts/list_changed': 'prompts_list_changed',
  'notifications/resources/list_changed': 'resources_list_changed',
  [UPDATED]: 'resource_updated',
};

const definition = (item) =>
  Object.fromEntries(Object.entries(item).filter(([, value]) => typeof value !== 'function'));

function page(up, key, items, cursor) {
  const start = Number(cursor ?? 0);
  const end = start + up.pageSize;
  const next = end < items.length && { nextCursor: String(end) };
  return { [key]: items.slice(start, end).map(definition), ...next };
}

function find(items, key, value) {
  const item = items.find((one) => one[key] === value);
  if (!item) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `Unknown ${key}: ${value}`);
  return item;
}

/** Runs an item. `wrap` makes a result of a string. */
async function run(item, args, context, wrap) {
  const result = await (item.run?.(args ?? {}, context) ?? item.name);
  return typeof result === 'string' ? wrap(result) : result;
}

const callTool = (up, { name, arguments: args }, context) =>
  run(find(up.tools, 'name', name), args, context, (text) => ({
    content: [{ type: 'text', text }],
  }));

const getPrompt = (up, { name, arguments: args }, context) =>
  run(find(up.prompts, 'name', name), args, context, (text) => ({
    messages: [{ role: 'user', content: { type: 'text', text } }],
  }));

function readResource(up, { uri }, context) {
  const variables = (template) => new UriTemplate(template.uriTemplate).match(uri);
  const item = up.resources.find((one) => one.uri === uri) ?? up.templates.find(variables);
  if (!item) throw new ResourceNotFoundError(uri);
  return run(item, item.uriTemplate && variables(item), context, (text) => ({
    contents: [{ uri, mimeType: item.mimeType, text }],
  }));
}

async function complete(up, { ref, argument }, context) {
  const item =
    ref.type === 'ref/prompt'
      ? find(up.prompts, 'name', ref.name)
      : find(up.templates, 'uriTemplate', ref.uri);
  const values = (await item.complete?.(argument, context)) ?? [];
  return { completion: { values, total: values.length, hasMore: false } };
}

const withSchema = (tool) => ({ ...tool, inputSchema: tool.inputSchema ?? { type: 'object' } });

/** By capability, then by method. */
const HANDLERS = {
  tools: {
    'tools/list': (up, { cursor }) => page(up, 'tools', up.tools.map(withSchema), cursor),
    'tools/call': callTool,
  },
  prompts: {
    'prompts/list': (up, { cursor }) => page(up, 'prompts', up.prompts, cursor),
    'prompts/get': getPrompt,
  },
  resources: {
    'resources/list': (up, { cursor }) => page(up, 'resources', up.resources, cursor),
    'resources/templates/list': (up, { cursor }) =>
      page(up, 'resourceTemplates', up.templates, cursor),
    'resources/read': readResource,
    'resources/subscribe': (up, { uri }, { sessionId }) => {
      up.sessions.get(sessionId).subscriptions.add(uri);
      return {};
    },
    'resources/unsubscribe': (up, { uri }, { sessionId }) => {
      up.sessions.get(sessionId).subscriptions.delete(uri);
      return {};
    },
  },
  completions: { 'completion/complete': complete },
};

function newContext(server, era, params, { mcpReq, http, sessionId }) {
  const progressToken = mcpReq._meta?.progressToken;
  const progress = async (progress, total, message) => {
    if (progressToken === undefined) return;
    const params = { progressToken, progress, total, message };
    await mcpReq.notify({ method: 'notifications/progress', params });
  };
  const headers = Object.fromEntries(http.req.headers);
  const capabilities = server.getClientCapabilities();
  return { ...mcpReq, era, params, headers, sessionId, capabilities, progress };
}

function newServer(up, era) {
  const { capabilities, instructions, verifyState: verify } = up;
  const options = { capabilities, instructions, requestState: { verify } };
  const server = new Server({ name: 'upstream', version: '1.0.0' }, options);
  const handlers = Object.assign({}, ...Object.keys(capabilities).map((name) => HANDLERS[name]));
  for (const [method, handler] of Object.entries(handlers)) {
    server.setRequestHandler(method, ({ params = {} }, context) =>
      handler(up, params, newContext(server, era, params, context)),
    );
  }
  return server;
}

async function newSession(up) {
  const server = newServer(up, 'legacy');
  const transport = new NodeStreamableHTTPServerTransport({
    enableJsonResponse: up.json,
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => up.sessions.set(id, session),
    onsessionclosed: (id) => up.sessions.delete(id),
  });
  const session = { server, transport, subscriptions: new Set() };
  await server.connect(transport);
  return session;
}

async function serveLegacy(up, response, body) {
  const id = response.req.headers['mcp-session-id'];
  const session = id === undefined ? await newSession(up) : up.sessions.get(id);
  if (session) return void (await session.transport.handleRequest(response.req, response, body));
  const error = { code: -32001, message: 'Session not found' };
  return { status: 404, json: { jsonrpc: '2.0', id: null, error } };
}

async function isLegacy(up, incoming, body) {
  if (up.eras.length === 1) return up.eras[0] === 'legacy';
  return !body || isLegacyRequest(await toWebRequest(incoming, body), body);
}

async function notifySessions(up, method, params) {
  for (const { server, subscriptions } of up.sessions.values()) {
    if (method !== UPDATED || subscriptions.has(params.uri))
      await server.notification({ method, params });
  }
}

export async function startUpstream(options = {}) {
  const up = {
    ...{ tools: [], prompts: [], resources: [], templates: [] },
    ...{ eras: ['legacy', 'modern'], json: false, pageSize: Infinity, capabilities: CAPABILITIES },
    ...options,
    requests: [],
    sessions: new Map(),
  };
  const getStreams = new Set();
  let double, modern;

  async function serve({ json: body, ...rest }, response) {
    const request = { ...rest, body };
    up.requests.push(request);
    if (await up.intercept?.(request, response, body)) return;
    const verdict = await up.authorize?.(request);
    if (verdict === false) return { status: 401, headers: { 'www-authenticate': 'Bearer' } };
    if (verdict?.status) return verdict;
    if (request.path !== '/mcp') return { status: 404 };

    if (!(await isLegacy(up, response.req, body)))
      return toNodeHandler(modern)(response.req, response, body);
    if (request.method === 'GET')
      getStreams.add(response.on('close', () => getStreams.delete(response)));
    return serveLegacy(up, response, body);
  }

  up.start = async () => {
    modern = createMcpHandler(() => newServer(up, 'modern'), {
      legacy: 'reject',
      responseMode: up.responseMode ?? (up.json ? 'json' : 'sse'),
      logger: {},
    });
    double = await startDouble(serve, { tls: up.tls, port: up.port });
    Object.assign(up, { port: double.port, origin: double.url, url: `${double.url}/mcp` });
  };
  up.stop = async () => {
    await double.close();
    await modern.close();
    for (const { server } of up.sessions.values()) await server.close();
    up.sessions.clear();
  };
  up.received = (method) => up.requests.filter(({ body }) => body?.method === method);
  up.listeners = () => getStreams.size + modern.bus.listenerCount;
  up.notify = (method, params) => {
    if (EVENTS[method]) modern.bus.publish({ kind: EVENTS[method], uri: params?.uri, params });
    return notifySessions(up, method, params);
  };

  await up.start();
  return up;
}
