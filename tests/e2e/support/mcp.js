// MCP on the wire, in any revision, with no SDK in between.
import { expectStatus, parseJson, request } from './http.js';

export const MODERN = '2026-07-28';
export const REVISIONS = ['2025-03-26', '2025-06-18', '2025-11-25', MODERN];

const CLIENT_INFO = { name: 'tenantgate-tests', version: '1.0.0' };

/** Text that cannot travel in a header as it is goes in base64. */
const headerText = (text) =>
  /^[!-~]([ -~]*[!-~])?$/.test(text) && !text.startsWith('=?base64?')
    ? text
    : `=?base64?${Buffer.from(text).toString('base64')}?=`;

/** The last message of an event stream, which is the response. */
const lastEvent = (text) => parseJson([...text.matchAll(/^data: ?(.*)$/gm)].at(-1)?.[1]);

export class McpCaller {
  /** The text of every reply so far, for tests that search them. */
  transcript = [];
  sessionId;
  #nextId = 1;

  constructor(url, { token, revision = MODERN, capabilities = {} } = {}) {
    this.url = url;
    this.token = token;
    this.revision = revision;
    this.capabilities = capabilities;
  }

  /** A well-formed request of this revision, which a test may then spoil. */
  message(method, params = {}) {
    const envelope = { jsonrpc: '2.0', id: this.#nextId++, method };
    if (this.revision !== MODERN) return { ...envelope, params };
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': MODERN,
      'io.modelcontextprotocol/clientCapabilities': this.capabilities,
      'io.modelcontextprotocol/clientInfo': CLIENT_INFO,
      ...params._meta,
    };
    return { ...envelope, params: { ...params, _meta } };
  }

  /**
   * Posts a message, a batch or raw text, with the headers that its revision calls for.
   * A header given as undefined is left out. Returns {status, headers, text, json}.
   */
  async post(message, headers = {}) {
    const raw = typeof message === 'string' || Buffer.isBuffer(message);
    const reply = await request(this.url, {
      body: raw ? message : JSON.stringify(message),
      bearer: this.token,
      headers: { ...this.#headersFor(raw ? parseJson(message) : message), ...headers },
    });
    this.transcript.push(reply.text);
    const streamed = reply.headers['content-type']?.startsWith('text/event-stream');
    return streamed ? { ...reply, json: lastEvent(reply.text) } : reply;
  }

  /** Sends a request, and returns the HTTP reply whatever it is. */
  send(method, params, headers) {
    return this.post(this.message(method, params), headers);
  }

  /** Sends a request that must get a result, and returns that. */
  async result(method, params) {
    const { result, error } = expectStatus(await this.send(method, params), 200);
    if (error) throw new Error(`${method} failed: ${JSON.stringify(error)}`);
    return result;
  }

  /** The handshake of the 2025 revisions. Later requests carry any session id that it gives. */
  async initialize() {
    const reply = await this.send('initialize', {
      protocolVersion: this.revision,
      capabilities: this.capabilities,
      clientInfo: CLIENT_INFO,
    });
    const { result } = expectStatus(reply, 200);
    this.sessionId = reply.headers['mcp-session-id'];
    expectStatus(await this.post({ jsonrpc: '2.0', method: 'notifications/initialized' }), 202);
    return result;
  }

  async tools() {
    return (await this.result('tools/list')).tools;
  }

  /** A tool's result, which may be a tool error. */
  call(name, args = {}) {
    return this.result('tools/call', { name, arguments: args });
  }

  /** Calls a tool that must succeed, and returns the backend's object. */
  async value(name, args) {
    const result = await this.call(name, args);
    if (result.isError || !result.content) throw new Error(`${name}: ${JSON.stringify(result)}`);
    return result.structuredContent ?? JSON.parse(result.content[0].text);
  }

  /** Calls a tool that must fail, and returns its {code, message, details}. */
  async error(name, args) {
    const result = await this.call(name, args);
    if (!result.isError) throw new Error(`${name} did not fail: ${JSON.stringify(result)}`);
    return result.structuredContent.error;
  }

  #headersFor(message) {
    const { method, params } = message ?? {};
    const modern = this.revision === MODERN;
    const versioned = modern || (this.revision !== '2025-03-26' && method !== 'initialize');
    const name = params?.name ?? params?.uri ?? params?.taskId;
    return {
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      'mcp-protocol-version': versioned ? this.revision : undefined,
      'mcp-session-id': this.sessionId,
      'mcp-method': modern && typeof method === 'string' ? method : undefined,
      'mcp-name': modern && typeof name === 'string' ? headerText(name) : undefined,
    };
  }
}
