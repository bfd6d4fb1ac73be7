// Real MCP servers from npm, and what each defines. A server is started once, with dummy keys and
// in a network namespace that reaches nothing, and is asked only for its lists.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { ROOT } from '../e2e/support/folders.js';

const FOLDER = join(ROOT, 'build/bench-scan');

const official = (name, version, more = {}) =>
  ({ name: name.replaceAll('-', '_'), npm: `@modelcontextprotocol/server-${name}`, version, ...more });

/** The scan was tuned on these. */
export const OFFICIAL = [
  official('everything', '2026.8.31'),
  official('filesystem', '2026.8.31', { args: ['.'] }),
  official('memory', '2026.8.31'),
  official('sequential-thinking', '2026.8.31'),
  official('github', '2025.4.8'),
  official('gitlab', '2025.4.25', { keys: ['GITLAB_PERSONAL_ACCESS_TOKEN'] }),
  official('slack', '2025.4.25', { keys: ['SLACK_BOT_TOKEN', 'SLACK_TEAM_ID'] }),
  // Its resources are a database's tables.
  official('postgres', '0.6.2', { args: ['postgres://127.0.0.1/none'], only: 'tools' }),
  official('brave-search', '0.6.2', { keys: ['BRAVE_API_KEY'] }),
  official('google-maps', '0.6.2', { keys: ['GOOGLE_MAPS_API_KEY'] }),
  official('puppeteer', '2025.5.12'),
  official('everart', '0.6.2', { keys: ['EVERART_API_KEY'] }),
  official('aws-kb-retrieval', '0.6.2'),
];

/** It was not tuned on these. One that leads to a change of the scan must leave this list. */
export const UNSEEN = [
  { name: 'playwright', npm: '@playwright/mcp', version: '0.0.86' },
  { name: 'notion', npm: '@notionhq/notion-mcp-server', version: '2.5.2' },
  { name: 'context7', npm: '@upstash/context7-mcp', version: '4.7.1' },
  { name: 'firecrawl', npm: 'firecrawl-mcp', version: '3.26.0', keys: ['FIRECRAWL_API_KEY'] },
  { name: 'hubspot', npm: '@hubspot/mcp-server', version: '0.4.0', keys: ['PRIVATE_APP_ACCESS_TOKEN'] },
  { name: 'tavily', npm: 'tavily-mcp', version: '0.2.22', keys: ['TAVILY_API_KEY'] },
];

export const LISTS = [
  { capability: 'tools', method: 'tools/list', member: 'tools' },
  { capability: 'prompts', method: 'prompts/list', member: 'prompts' },
  { capability: 'resources', method: 'resources/list', member: 'resources' },
  { capability: 'resources', method: 'resources/templates/list', member: 'resourceTemplates' },
];
const METHOD_NOT_FOUND = -32601;

const savedFile = ({ name, version }) => join(FOLDER, `${name}@${version}.json`);

function install(servers) {
  fs.mkdirSync(FOLDER, { recursive: true });
  fs.writeFileSync(join(FOLDER, 'package.json'), '{"private": true}\n');
  execFileSync('npm', ['install', '--prefix', FOLDER, '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error',
    ...servers.map(({ npm, version }) => `${npm}@${version}`)], { cwd: FOLDER, stdio: ['ignore', 2, 2] });
}

function programOf({ npm }) {
  const folder = join(FOLDER, 'node_modules', npm);
  const { bin } = JSON.parse(fs.readFileSync(join(folder, 'package.json'), 'utf8'));
  return join(folder, typeof bin === 'string' ? bin : Object.values(bin)[0]);
}

async function everyPage(client, { method, member }) {
  const items = [];
  let cursor;
  do {
    const page = await client.request({ method, params: { cursor } }, ResultSchema).catch((error) => {
      if (error.code !== METHOD_NOT_FOUND) throw error;
      return { [member]: [] };
    });
    items.push(...page[member]);
    cursor = page.nextCursor;
  } while (cursor);
  return items;
}

async function survey(server) {
  const { args = [], keys = [], only } = server;
  const client = new Client({ name: 'bench', version: '1' }, { capabilities: { sampling: {}, elicitation: {} } });
  await client.connect(new StdioClientTransport({
    command: 'unshare',
    args: ['--map-root-user', '--net', process.execPath, programOf(server), ...args],
    env: { HOME: FOLDER, ...Object.fromEntries(keys.map((key) => [key, 'dummy'])) },
    cwd: FOLDER,
    stderr: 'ignore',
  }));
  try {
    const defined = { instructions: client.getInstructions() };
    for (const list of LISTS) {
      const has = client.getServerCapabilities()[list.capability] && (!only || only === list.member);
      defined[list.member] = has ? await everyPage(client, list) : [];
    }
    return defined;
  } finally {
    await client.close();
  }
}

/** Each server with its `instructions` and the members of LISTS, which are kept for the next run. */
export async function withDefinitions(servers) {
  const missing = servers.filter((server) => !fs.existsSync(savedFile(server)));
  if (missing.length) install(missing);
  for (const server of missing) {
    const defined = await survey(server).catch((cause) => {
      throw new Error(`${server.npm} did not list its definitions`, { cause });
    });
    fs.writeFileSync(savedFile(server), JSON.stringify(defined));
  }
  return servers.map((server) => ({ ...server, ...JSON.parse(fs.readFileSync(savedFile(server), 'utf8')) }));
}
