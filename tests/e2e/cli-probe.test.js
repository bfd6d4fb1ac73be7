// `tenantgate probe`, against the stack and against a proxy that spoils its answers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { tenantgate } from './support/cli.js';
import { request, startDouble, startStack } from './support/index.js';

const stack = await startStack();
const probe = (...args) => tenantgate(['probe', ...args]);

async function assertFails(args, reason, expected = 1) {
  const { status, stderr } = await probe(...args);
  assert.equal(status, expected);
  assert.match(stderr, reason);
}

test('it passes at the front door, and through the gateway’s own address', async () => {
  for (const via of [[], ['--via', stack.address('gateway', 'public')]]) {
    const { status, stdout } = await probe(stack.mcpUrl, ...via);
    assert.deepEqual([status, stdout.match(/^ok /gm).length], [0, 3]);
  }
});

test('it says what is wrong with the URL', async () => {
  await assertFails([`${stack.mcpUrl}/missing`], /answered 404, not 401/);
  await assertFails([`${stack.address('gateway', 'public')}/mcp`], /check its public_url/);
  await assertFails([`http://127.0.0.1:${stack.sparePort()}/mcp`], /connect/, 3);
  await assertFails(['mcp.example.com'], /whole URL/, 2);
  for (const args of [[], [stack.mcpUrl, 'more'], [stack.mcpUrl, '--via']]) {
    assert.equal((await probe(...args)).status, 2);
  }
});

test('it notices what a proxy has spoiled', async () => {
  const proxy = await startDouble();
  for (const [spoil, reason] of [
    [(reply) => ({ ...reply, headers: {} }), /dropped or renamed/],
    [(reply) => ({ ...reply, body: '<html>' }), /not a JSON object/],
    [(reply) => ({ ...reply, body: reply.body.replace('/mcp', '/other') }), /another resource/],
    [(reply) => ({ ...reply, body: reply.body.replace('S256"]', 'plain"]') }), /PKCE/],
  ]) {
    proxy.handler = async ({ method, url }) => {
      const { status, headers, text } = await request(stack.url + url, { method });
      const challenge = headers['www-authenticate'] ?? '';
      return spoil({ status, body: text, headers: { 'www-authenticate': challenge } });
    };
    await assertFails([stack.mcpUrl, `--via=${proxy.url}`], reason);
  }
});
