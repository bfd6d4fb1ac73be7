// What a reply may be after a failure, when it is not the usual one.
import assert from 'node:assert/strict';
import { UNCLEANED } from './rig.js';

/** A 503 is whole, or has no body at all. */
export function asksToRetry({ status, headers, text, json }) {
  if (status !== 503) return false;
  assert.equal(headers['retry-after'], '1');
  assert.ok(text === '' || json?.error, `a half-built refusal: ${text}`);
  return true;
}

export function pageAsksToRetry(page) {
  if (page.status !== 503) return false;
  assert.ok(page.html === '' || /<\/html>\s*$|^\{.*\}$/.test(page.html), `a half-built page: ${page.html}`);
  return true;
}

/** The code that starts a tool's error, or a JSON-RPC error's message. */
export function codeOf({ json }) {
  const text = json?.result?.isError ? json.result.content[0].text : json?.error?.message;
  return /^([A-Z_]+): /.exec(text)?.[1];
}

export const callAsksToRetry = (reply) =>
  asksToRetry(reply) || ['TEMPORARILY_UNAVAILABLE', 'BACKEND_UNAVAILABLE'].includes(codeOf(reply));

/** The gateway says not to repeat it, or its stream of events broke off, as a client can tell. */
export const isUnconfirmed = (reply) => reply.isCutOff || codeOf(reply) === 'OUTCOME_UNKNOWN';

export const shown = (reply) => `${reply.status} ${reply.text}`;

/** Sends a tools/call, and returns the HTTP reply. */
export async function call(mcp, name, args = {}, _meta = undefined) {
  const reply = await mcp.send('tools/call', { name, arguments: args, _meta }).catch((error) => {
    if (error.message !== 'aborted' || !_meta?.progressToken) throw error;
    return { isCutOff: true, text: '' };
  });
  mcp.transcript.length = 0;
  assert.doesNotMatch(reply.text, UNCLEANED);
  return reply;
}

/** The result of a call that must have succeeded. */
export function resultOf(reply) {
  assert.ok(reply.status === 200 && reply.json?.result?.content && !reply.json.result.isError, shown(reply));
  return reply.json.result;
}

/** The whole reply of the API, to this person's delegated token. */
export function assertNotesOf(login, reply) {
  const { content, structuredContent } = resultOf(reply);
  assert.deepEqual(JSON.parse(content[0].text), structuredContent);
  assert.deepEqual(structuredContent, { owner: login, notes: [{ id: 1, text: 'the key [redacted]' }] });
}
