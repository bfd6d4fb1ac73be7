// Three people use Tenantgate through the official MCP client, and every outcome is checked.
//
//   node deploy/local/story.js MCP_URL      (with IDP_PASSWORD set, if logins need one)
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { connect as connectOfficialClient } from './client/connect.js';

const TOOLS = [
  'cancel_report',
  'get_current_user',
  'get_report_result',
  'get_report_status',
  'list_reports',
  'start_report',
];
const TOPIC = 'onboarding';
const WAIT_SECONDS = 25;

/**
 * The part of a connected client that the story needs. Both SDK generations have it.
 * @typedef {object} Agent
 * @property {() => Promise<{tools: {name: string}[]}>} listTools
 * @property {(call: {name: string, arguments: Record<string, unknown>}) => Promise<any>} callTool
 * @property {() => Promise<void>} close
 */
/** @typedef {(line: string) => void} Say */

/**
 * A call that must succeed. Returns the API's object.
 * @param {Agent} agent
 * @param {string} name
 * @param {Record<string, unknown>} [args]
 */
async function succeeds(agent, name, args = {}) {
  const result = await agent.callTool({ name, arguments: args });
  assert.ok(!result.isError, `${name} failed: ${result.content[0]?.text}`);
  const value = JSON.parse(result.content[0].text);
  // Revision 2025-03-26 has no structured content.
  if (result.structuredContent) assert.deepEqual(result.structuredContent, value);
  return value;
}

/**
 * A call that must fail with this code. Returns the whole result.
 * @param {string} code
 * @param {Agent} agent
 * @param {string} name
 * @param {Record<string, unknown>} args
 */
async function failsWith(code, agent, name, args) {
  const result = await agent.callTool({ name, arguments: args });
  assert.equal(result.isError, true, `${name} should have been refused`);
  assert.match(result.content[0].text, new RegExp(`^${code}: `));
  return result;
}

/** @param {Agent} agent @param {string} workspace @param {string} tier @param {Say} say */
async function seesOnly(agent, workspace, tier, say) {
  /** @type {{workspaces: {workspace_id: string, tier: string}[]}} */
  const { workspaces } = await succeeds(agent, 'get_current_user');
  assert.deepEqual(
    workspaces.map((one) => [one.workspace_id, one.tier]),
    [[workspace, tier]],
  );
  say(`  get_current_user: ${workspace}, on the ${tier} plan`);
}

/** @param {Agent} agent @param {string} id */
async function finishedReport(agent, id) {
  const waiting = { report_id: id, wait_seconds: WAIT_SECONDS };
  const report = await succeeds(agent, 'get_report_result', waiting);
  assert.equal(report.status, 'completed', `the report is ${report.status}`);
  return report;
}

/** @param {Agent} alice @param {Say} say */
async function aliceGetsAReport(alice, say) {
  const names = (await alice.listTools()).tools.map((tool) => tool.name);
  for (const name of TOOLS) assert.ok(names.includes(name), `the tool ${name} is not listed`);
  say(`  tools: ${names.join(', ')}`);
  await seesOnly(alice, 'team-red', 'pro', say);

  const request = { workspace_id: 'team-red', topic: TOPIC, report_type: 'advanced' };
  const { report_id: id, status } = await succeeds(alice, 'start_report', request);
  say(`  start_report, advanced, on "${TOPIC}": ${id} is ${status}`);

  const report = await finishedReport(alice, id);
  assert.deepEqual(report, { ...report, ...request, report_id: id, status: 'completed' });
  assert.ok(report.observations.length > 0, 'the report has no observations');
  say(`  get_report_result: ${report.summary}`);
  for (const { engine, mentions, samples } of report.observations) {
    assert.ok(samples > 0 && mentions <= samples, `${engine} has impossible counts`);
    say(`    ${engine}: mentioned in ${mentions} of ${samples} answers`);
  }
  for (const { brand, share_percent: share } of report.share_of_voice) {
    say(`    ${brand}: ${share}% of the voice`);
  }
  return report;
}

/** @param {Agent} bob @param {{report_id: string}} report @param {Say} say */
async function bobReadsIt(bob, report, say) {
  await seesOnly(bob, 'team-red', 'pro', say);
  const { reports } = await succeeds(bob, 'list_reports');
  assert.ok(JSON.stringify(reports).includes(report.report_id), "Alice's report is not listed");
  say("  list_reports: it has Alice's");
  const read = await succeeds(bob, 'get_report_result', { report_id: report.report_id });
  assert.deepEqual(read, report);
  say("  get_report_result with Alice's id: the same report");
}

/** @param {Agent} carol @param {{report_id: string}} report @param {Say} say */
async function carolIsKeptOut(carol, report, say) {
  await seesOnly(carol, 'team-blue', 'basic', say);
  const request = { workspace_id: 'team-blue', topic: TOPIC, report_type: 'basic' };
  const { report_id: own } = await succeeds(carol, 'start_report', request);
  await finishedReport(carol, own);
  say('  start_report, basic: completed');

  const advanced = { ...request, report_type: 'advanced' };
  const refusal = await failsWith('ACCESS_DENIED', carol, 'start_report', advanced);
  assert.match(JSON.stringify(refusal), /TIER_DENIED/);
  say(`  start_report, advanced: ${refusal.content[0].text}`);

  for (const tool of ['get_report_status', 'get_report_result']) {
    const foreign = await failsWith('NOT_FOUND', carol, tool, { report_id: report.report_id });
    const unknown = await failsWith('NOT_FOUND', carol, tool, { report_id: randomUUID() });
    assert.deepEqual(foreign, unknown, "Alice's report can be told from an unknown one");
    say(`  ${tool} with Alice's id: ${foreign.content[0].text}`);
    say(`  ${tool} with a made-up id: exactly the same answer`);
  }
}

/**
 * Plays the story, and throws at the first outcome that is wrong.
 * @param {(login: string) => Promise<Agent>} connect signs a person in on a new client
 * @param {Say} [say]
 */
export async function playStory(connect, say = () => {}) {
  /**
   * @template T
   * @param {string} login
   * @param {string} heading
   * @param {(agent: Agent) => Promise<T>} act
   */
  async function scene(login, heading, act) {
    say(`\n${heading}`);
    const agent = await connect(login);
    try {
      say(`  signed in as ${login} and allowed the connection`);
      return await act(agent);
    } finally {
      await agent.close();
    }
  }

  const report = await scene('alice', 'Alice connects her agent and asks for a report.', (alice) =>
    aliceGetsAReport(alice, say),
  );
  await scene('bob', 'Bob, her teammate, reads it.', (bob) => bobReadsIt(bob, report, say));
  await scene('carol', 'Carol works for another customer.', (carol) =>
    carolIsKeptOut(carol, report, say),
  );
}

/** @param {string | undefined} url */
async function main(url) {
  if (!url || !URL.canParse(url)) {
    console.error('usage: story.js MCP_URL, such as http://localhost:8080/mcp');
    return 2;
  }
  const password = process.env.IDP_PASSWORD;
  try {
    await playStory((login) => connectOfficialClient(url, { login, password }), console.log);
    return 0;
  } catch (error) {
    const { message, cause } = /** @type {Error} */ (error);
    console.error(`\nThe story went wrong: ${message}${cause ? ` (${cause})` : ''}`);
    return 1;
  }
}

if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  process.exitCode = await main(process.argv[2]);
}
