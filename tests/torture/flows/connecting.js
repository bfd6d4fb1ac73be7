// A connection's life: registration, the trip through the browser, the first calls, and the end.
import assert from 'node:assert/strict';
import { expectStatus } from '../../e2e/support/http.js';
import { eventually, McpCaller, OAuthClient, signIn } from '../../e2e/support/index.js';
import { asksToRetry, assertNotesOf, call, callAsksToRetry, codeOf, pageAsksToRetry, shown } from '../replies.js';

/** Makes a step of each request that the browser sends to us. On a 503, its person reloads. */
export function inSteps(round, browser) {
  const send = Object.getPrototypeOf(browser).request.bind(browser);
  const visits = [];
  browser.request = (url, init) => {
    const name = `${init?.method ?? 'GET'} ${new URL(url).pathname}`;
    // The error page comes only after a failure, so it has no walk that would end.
    if (/ \/(idp\/|auth\/error)/.test(name)) return send(url, init);
    const earlier = visits.filter((visit) => visit === name).length;
    visits.push(name);
    return round.step(earlier ? `${name}, visit ${earlier + 1}` : name, () => send(url, init), pageAsksToRetry);
  };
  return browser;
}

/** The trip ended with "try again", or a reload found spent what the failed request had spent. */
function assertToldToStartOver({ browser, page, answer }) {
  if (answer.error === 'temporarily_unavailable' || page.text.includes('Error temporarily_unavailable')) return;
  assert.equal(browser.history.at(-2)?.status, 503, `refused for good: ${answer.error ?? page}`);
  assert.ok(page.status >= 400 && page.status < 500, String(page));
}

async function authorize(round, client, login, browser) {
  const attempt = await client.authorize(login, { browser: inSteps(round, browser) });
  delete browser.request;
  if (attempt.code) return attempt;
  assertToldToStartOver(attempt);
  return client.authorize(login, { browser });
}

async function exchange(round, client, login, attempt) {
  assert.deepEqual(attempt.answer, { code: attempt.code, state: attempt.state, iss: client.metadata.issuer });
  let wasRefused = false;
  const reply = await round.step('code exchange', () => client.exchange(attempt), (first) => (wasRefused = asksToRetry(first)));
  // A code works once, even if its reply was lost.
  if (wasRefused && reply.json?.error === 'invalid_grant') return client.tokensFor(login, { browser: attempt.browser });
  return expectStatus(reply, 200);
}

/** Calls a tool. If the grant is missing, the link that comes instead must restore it. */
async function readOrLink(reply, { mcp, browser, login }) {
  if (codeOf(reply) !== 'AUTHORIZATION_REQUIRED') return assertNotesOf(login, reply);
  await browser.walk(reply.json.result.structuredContent.error.authorization_url, { login });
  assertNotesOf(login, await call(mcp, 'search_notes'));
}

async function readCold(round, person) {
  const tripFailed = round.failures.some(({ step }) => /^(GET|POST) /.test(step));
  const reply = await round.step('cold read', () => call(person.mcp, 'search_notes'), callAsksToRetry);
  // Sign-in succeeds even if collecting the grant does not.
  if (tripFailed) await readOrLink(reply, person);
  else assertNotesOf(person.login, reply);
}

async function revoke(round, client, tokens, mcp) {
  const reply = await round.step('revocation', () => client.revoke(tokens.refresh_token), asksToRetry);
  assert.equal(reply.status, 200, shown(reply));
  await eventually(async () => (await call(mcp, 'search_notes')).status === 401);
  assert.equal((await client.refresh(tokens.refresh_token)).json.error, 'invalid_grant');
}

let people = 0;

export const connecting = {
  async registration({ stack }) {
    const client = await OAuthClient.discover(stack);
    return async (round) => {
      const made = expectStatus(await round.step('registration', () => client.register(), asksToRetry), 201);
      assert.deepEqual([made.client_name, made.redirect_uris], ['Test client', [client.redirectUri]]);
      assert.equal((await stack.browser().request(client.begin().url)).location.pathname, '/auth/consent');
    };
  },

  async 'a new person connects, reads and revokes'({ stack }) {
    const client = await OAuthClient.registered(stack);
    return async (round) => {
      const login = `person-${++people}`;
      const browser = stack.browser();
      const tokens = await exchange(round, client, login, await authorize(round, client, login, browser));
      const mcp = new McpCaller(stack.mcpUrl, { token: tokens.access_token });
      await readCold(round, { mcp, browser, login });
      if (!round.isDoneWith('revocation')) await revoke(round, client, tokens, mcp);
    };
  },

  async refresh({ stack }) {
    const { client, mcp, tokens } = await signIn(stack, 'alice');
    let token = tokens.refresh_token;
    return async (round) => {
      const fresh = expectStatus(await round.step('refresh', () => client.refresh(token), asksToRetry), 200);
      assert.notEqual(fresh.refresh_token, token);
      [mcp.token, token] = [fresh.access_token, fresh.refresh_token];
      assertNotesOf('alice', await call(mcp, 'search_notes'));
    };
  },

  async 'a read that renews its grant'({ stack, api }) {
    const person = { ...(await signIn(stack, 'renewer')), login: 'renewer' };
    return async (round) => {
      api.refusals = 1;
      const reply = await round.step('renewal', () => call(person.mcp, 'search_notes'), callAsksToRetry);
      // The provider has rotated the refresh token, and its answer may be what was lost.
      await readOrLink(reply, person);
    };
  },
};
