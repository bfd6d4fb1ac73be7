// The pages in real Chromium. Screenshots of each land in build/screenshots, to be looked at.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { ROOT } from './support/folders.js';
import {
  accessibilityViolations,
  eventually,
  launchChromium,
  McpCaller,
  OAuthClient,
  signIn,
  startDouble,
  startStack,
} from './support/index.js';
import { LOCK_CREDENTIAL, startAuthorizationServer, startProtectedUpstream } from './support/oauth-upstream.js';

const LOGO = `<svg xmlns="http://www.w3.org/2000/svg" width="32" height="32">
<rect width="32" height="32" rx="8" fill="#2450d8"/>
<path d="M10 23v-6M16 23V9M22 23V13" stroke="#fff" stroke-width="3" stroke-linecap="round"/></svg>`;
const DESKTOP = { width: 760, height: 820 };
const PHONE = { width: 320, height: 640 };
const CLAUDE = {
  clientId: 'https://claude.ai/oauth/mcp-oauth-client-metadata',
  redirectUri: 'https://claude.ai/api/mcp/auth_callback',
};

// The company's site, and also the client that the browser returns to.
const site = await startDouble(({ path }) =>
  path === '/logo.svg'
    ? { headers: { 'content-type': 'image/svg+xml' }, body: LOGO }
    : { headers: { 'content-type': 'text/html' }, body: '<!doctype html><title>Client</title>' },
);
const branding = {
  logo_url: `${site.url}/logo.svg`,
  privacy_url: 'https://example.com/privacy',
  terms_url: 'https://example.com/terms?a=1&b=2',
  support_url: 'mailto:help@example.com',
};
const docs = await startProtectedUpstream(await startAuthorizationServer());
docs.scopes = ['documents:read', `https://docs.example.net/scopes/${'long'.repeat(20)}`];
const stack = await startStack({
  env: { LOCK_CREDENTIAL },
  overlay: {
    branding,
    backends: {
      docs: {
        title: 'Acme Docs',
        mcp: docs.url,
        auth: { oauth: {} },
        lock_auth: { secret: { env: 'LOCK_CREDENTIAL' } },
        private_networks: ['127.0.0.0/8'],
        tools: { '*': { risk: 'read' } },
      },
    },
    clients: { [CLAUDE.clientId]: { name: 'Claude', redirect_uris: [CLAUDE.redirectUri] } },
    endpoints: {
      team: { user_source: 'main', tenant: { claim: 'org_id' }, tools: ['reports/*'] },
      docs: { user_source: 'main', tools: ['docs/*'] },
    },
  },
});
const chromium = await launchChromium();
after(() => chromium.close());

async function newPage(t, options = {}) {
  const context = await chromium.newContext({ viewport: DESKTOP, ...options });
  t.after(() => context.close());
  return context.newPage();
}

async function newClient(metadata = {}, options = {}) {
  const client = await OAuthClient.discover(stack, { redirectUri: `${site.url}/cb`, ...options });
  assert.equal((await client.register(metadata)).status, 201);
  return client;
}

const press = (page, name) => page.getByRole('button', { name, exact: true }).click();
const text = (page) => page.locator('main').innerText();
const reach = (page, heading) => page.getByRole('heading', { level: 1, name: heading }).waitFor();

async function logIn(page, login) {
  await page.getByLabel('Name').fill(login);
  await press(page, 'Sign in');
}

async function openConsent(page, client, login, params) {
  const attempt = client.begin(params);
  await page.goto(attempt.url);
  await logIn(page, login);
  await reach(page, /^Allow .* to use Example Reports\?$/);
  return attempt;
}

async function answerAtClient(page) {
  await page.waitForURL(`${site.url}/cb?*`);
  return Object.fromEntries(new URL(page.url()).searchParams);
}

/** Checks a page in light on a desktop and in dark on the narrowest phone, and photographs it. */
async function inspect(page, name) {
  const backgrounds = new Set();
  for (const [look, colorScheme, viewport] of [
    ['light', 'light', DESKTOP],
    ['dark-phone', 'dark', PHONE],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(viewport);
    await page.waitForLoadState('load');
    const seen = await page.evaluate(() => ({
      background: window.getComputedStyle(document.body).backgroundColor,
      logoWidth: document.querySelector('header img').naturalWidth,
      overflowing: [...document.querySelectorAll('html, main, h1')]
        .filter((element) => element.scrollWidth > element.clientWidth)
        .map((element) => element.tagName),
      smallButtons: [...document.querySelectorAll('button')]
        .filter((button) => button.offsetHeight < 44)
        .map((button) => button.innerText),
    }));
    assert.deepEqual(seen.overflowing, [], `${name}, ${look}`);
    assert.deepEqual(seen.smallButtons, [], `${name}, ${look}`);
    assert.equal(seen.logoWidth, 32, 'the policy lets the logo load');
    assert.deepEqual(await accessibilityViolations(page), [], `${name}, ${look}`);
    backgrounds.add(seen.background);
    const path = join(ROOT, `build/screenshots/${name}-${look}.png`);
    await page.screenshot({ path, fullPage: true });
  }
  assert.equal(backgrounds.size, 2, 'light and dark differ');

  const links = await page
    .locator('footer a')
    .evaluateAll((anchors) => anchors.map((a) => [a.innerText, a.getAttribute('href')]));
  assert.deepEqual(Object.fromEntries(links), {
    Privacy: branding.privacy_url,
    Terms: branding.terms_url,
    Support: branding.support_url,
  });
}

test('a person connects an agent with JavaScript off', async (t) => {
  const page = await newPage(t, { javaScriptEnabled: false });
  const client = await newClient();
  const attempt = await openConsent(page, client, 'alice');
  await press(page, 'Allow');
  await reach(page, 'Allow access to your reports?');
  await press(page, 'Allow');

  const { code, state, iss } = await answerAtClient(page);
  assert.deepEqual({ state, iss }, { state: attempt.state, iss: stack.url });
  const tokens = (await client.exchange({ ...attempt, code })).json;
  const mcp = new McpCaller(stack.mcpUrl, { token: tokens.access_token });
  assert.equal((await mcp.value('get_current_user')).user_id, 'alice');
});

test('consent says who is signed in, who is asking, what for, and where access goes', async (t) => {
  const page = await newPage(t);
  const claude = await OAuthClient.discover(stack, { ...CLAUDE, resource: `${stack.mcpUrl}/team` });
  await openConsent(page, claude, 'alice');
  await reach(page, 'Allow Claude to use Example Reports?');
  const shown = await text(page);
  for (const expected of [/Signed in as\s+Alice/, /Organization\s+team-red/, /Make changes/]) {
    assert.match(shown, expected);
  }
  assert.match(shown, /Access goes to\s+claude\.ai/);
  assert.doesNotMatch(shown, /your own device|not verified/);
  await inspect(page, 'consent');

  await page.goto(claude.begin({ scope: 'tools:read' }).url);
  assert.doesNotMatch(await text(page), /Make changes/);

  const stranger = await newClient({}, { redirectUri: 'https://stranger.example/cb' });
  await page.goto(stranger.begin().url);
  assert.match(await text(page), /stranger\.example[^]*we have not verified it/);
});

test('a hostile client name stays text, and stays in its box', async (t) => {
  const page = await newPage(t);
  const markup = '<img src=x onerror=alert(1)>"><form action=//x>{{csrf}}';
  const client = await newClient({ client_name: `\u202E${markup}${'W'.repeat(200)}` });
  await openConsent(page, client, 'alice');

  assert.equal(await page.locator('h1 bdi').innerText(), markup.padEnd(100, 'W'));
  assert.equal(await page.locator('main img').count(), 0);
  assert.equal(await page.locator('form').count(), 2);
  assert.match(await text(page), /an app on your own device/);
  await inspect(page, 'consent-hostile');
});

test('the keyboard is enough to deny, and the client is told', async (t) => {
  const page = await newPage(t);
  const attempt = await openConsent(page, await newClient(), 'bob');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Tab');
  assert.equal(await page.locator(':focus').getAttribute('name'), 'read_only');
  await page.keyboard.press('Tab');
  assert.equal(await page.locator(':focus').innerText(), 'Deny');
  await page.keyboard.press('Enter');

  const { error, state, code } = await answerAtClient(page);
  assert.deepEqual([error, state, code], ['access_denied', attempt.state, undefined]);
});

test('"Not you?" switches account and comes back to the same request', async (t) => {
  const page = await newPage(t);
  await openConsent(page, await newClient(), 'alice');
  const consentUrl = page.url();
  await press(page, 'Not you?');
  await logIn(page, 'carol');

  await page.waitForURL(consentUrl);
  assert.match(await text(page), /Signed in as\s+Carol/);
});

test('another site cannot frame the consent page', async (t) => {
  const page = await newPage(t);
  await openConsent(page, await newClient(), 'alice');
  const consentUrl = page.url();
  const frameText = async (url) => {
    await page.goto(site.url);
    await page.setContent(`<iframe src="${url}"></iframe>`);
    return page.frameLocator('iframe').locator('body').textContent();
  };

  assert.match(await frameText(`${stack.url}/auth/style.css`), /--accent/);
  assert.doesNotMatch(await frameText(`${stack.url}/`), /Example Reports/);
  assert.doesNotMatch(await frameText(consentUrl), /Allow|Sign in/);
});

test('the landing page gives the MCP URL and the steps, and signs out', async (t) => {
  const page = await newPage(t);
  await openConsent(page, await newClient(), 'bob');
  await page.goto(stack.url);
  assert.equal(await page.locator('.url').innerText(), stack.mcpUrl);
  await page.getByText('Claude Code', { exact: true }).click();
  const command = `claude mcp add --transport http example-reports ${stack.mcpUrl}`;
  assert.ok((await text(page)).includes(command));
  for (const snippet of await page.locator('code', { hasText: '{' }).allTextContents()) {
    assert.equal(Object.values(JSON.parse(snippet))[0]['example-reports'].url, stack.mcpUrl);
  }
  assert.match(await text(page), /Signed in as\s+Bob/);
  await inspect(page, 'landing');

  await press(page, 'Sign out');
  await page.getByText('Signed in as').waitFor({ state: 'detached' });
  await page.goto((await newClient()).begin().url);
  await reach(page, 'Sign in');
});

test("a tool's link works for its owner, after telling anyone else to switch", async (t) => {
  const { mcp } = await signIn(stack, 'staff', {
    decide: (page) => (page.url.pathname.startsWith('/idp/') ? 'deny' : 'allow'),
  });
  const link = (await mcp.error('get_current_user')).authorization_url;
  const page = await newPage(t);
  await page.goto(link);
  await logIn(page, 'bob');
  await reach(page, 'This is for a different account');
  await inspect(page, 'mismatch');

  await press(page, 'Not you?');
  await logIn(page, 'staff');
  await reach(page, 'Connect your Example Reports account');
  await inspect(page, 'connect');
  await press(page, 'Continue');
  await reach(page, 'Allow access to your reports?');
  await press(page, 'Allow');
  await reach(page, 'You’re connected');
  await inspect(page, 'connected');
  assert.equal((await mcp.value('get_current_user')).user_id, 'staff');
});

test("the link to an MCP server's account says whose server it is, and where one signs in", async (t) => {
  const { mcp } = await signIn(stack, 'carol', { endpoint: 'docs' });
  const page = await newPage(t);
  await page.goto((await mcp.error('grant')).authorization_url);
  await logIn(page, 'carol');
  await reach(page, 'Connect your Acme Docs account');
  assert.match(await text(page), /You will sign in at\s+127\.0\.0\.1[^]*documents:read[^]*third party/);
  await inspect(page, 'connect-upstream');
  await press(page, 'Continue');
  await reach(page, 'You’re connected');
  assert.deepEqual((await mcp.value('grant')).scopes, docs.scopes);
});

test("a bad authorization request shows a page whose reference finds the gateway's reason", async (t) => {
  const page = await newPage(t);
  const client = await newClient();
  await page.goto(client.begin({ redirect_uri: `${site.url}/elsewhere` }).url);
  await reach(page, 'This link isn’t safe to follow');
  await inspect(page, 'error');

  const reference = await page.locator('#reference').innerText();
  const line = await eventually(() =>
    stack.logs('gateway').find((entry) => entry.request_id === reference && entry.message === 'request'),
  );
  assert.match(line.reason, /redirect_uri is not one that this client registered/);
});

test("an error sends a browser back to a local client, but not to a stranger's site", async (t) => {
  const page = await newPage(t);
  await page.goto((await newClient()).begin({ code_challenge: undefined }).url);
  assert.equal((await answerAtClient(page)).error, 'invalid_request');

  const stranger = await newClient({}, { redirectUri: 'https://stranger.example/cb' });
  await page.goto(stranger.begin({ code_challenge: undefined }).url);
  assert.equal(new URL(page.url()).pathname, '/auth/error');
});
