// Someone who stays connected for the whole run, through a client that does as real ones do.
import { expectStatus } from '../e2e/support/http.js';
import { McpCaller } from '../e2e/support/mcp.js';

/** A tool's own error. Any other failure leaves open whether the call was run. */
export class ToolError extends Error {
  constructor({ code, idempotency_key }) {
    super(code);
    this.key = idempotency_key;
  }
}

/** Calls a tool with any token, and returns the HTTP reply. */
export const callWith = (url, token, name, args) =>
  new McpCaller(url, { token }).send('tools/call', { name, arguments: args });

/** The backend's object in such a reply. */
export function valueOf(reply) {
  const { result, error } = expectStatus(reply, 200);
  if (error) throw new Error(error.message);
  if (result.isError) throw new ToolError(result.structuredContent.error);
  return result.structuredContent;
}

/** A token response, with the earliest and the latest moment at which its access token may end. */
export function dated(tokens, askedAt) {
  const lifeMs = tokens.expires_in * 1000;
  return { ...tokens, liveUntil: askedAt + lifeMs - 1000, deadFrom: performance.now() + lifeMs };
}

export class Resident {
  /** Token responses that have been replaced, oldest first. */
  former = [];
  #rig;
  #isReconnecting = false;

  constructor(rig, login, workspace) {
    this.#rig = rig;
    this.login = login;
    this.workspace = workspace;
  }

  async signIn() {
    const askedAt = performance.now();
    this.tokens = dated(await this.#rig.client.tokensFor(this.login), askedAt);
  }

  /** Refreshes may overlap, and one that fails is repeated by the next. */
  async refresh() {
    const spent = this.tokens;
    spent.firstSpentAt ??= performance.now();
    const reply = await this.#rig.client.refresh(spent.refresh_token);
    if (reply.json?.error === 'invalid_grant') this.#noteSignOut(reply.json.error_description);
    const tokens = dated(expectStatus(reply, 200), spent.firstSpentAt);
    if (this.tokens !== spent) return;
    this.former.push(spent);
    this.tokens = tokens;
  }

  async call(name, args = {}) {
    if (performance.now() > this.tokens.liveUntil) await this.refresh();
    const { access_token, liveUntil } = this.tokens;
    const reply = await callWith(this.#rig.stack.mcpUrl, access_token, name, args);
    if (reply.status === 401 && performance.now() < liveUntil) this.#noteSignOut('401 for a live token');
    const error = reply.json?.result?.structuredContent?.error;
    if (error?.code === 'AUTHORIZATION_REQUIRED') await this.#reconnect(error.authorization_url);
    return valueOf(reply);
  }

  #noteSignOut(how) {
    this.#rig.ledger.note('signOuts', { login: this.login, how });
  }

  async #reconnect(link) {
    if (this.#isReconnecting) return;
    this.#isReconnecting = true;
    this.#rig.ledger.note('reconnects', { login: this.login });
    const walk = this.#rig.stack.browser().walk(link, { login: this.login });
    await walk.finally(() => (this.#isReconnecting = false));
  }
}
