// Real OpenAPI descriptions, and arguments for the tools that they give.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { configWith } from './cli.js';
import { ROOT } from './folders.js';

export const EXAMPLES = join(ROOT, 'node_modules/@readme/oas-examples');
export const GITHUB = join(ROOT, 'node_modules/@octokit/openapi/generated/api.github.com.json');

/** The examples in one format, json or yaml, but for two that give no tool. */
export const exampleFiles = (format) =>
  ['2.0', '3.0', '3.1'].flatMap((version) =>
    readdirSync(join(EXAMPLES, version, format))
      .filter((name) => name.endsWith(format) && !/^(file-uploads|webhooks)\./.test(name))
      .map((name) => join(EXAMPLES, version, format, name)));

/** A config with a backend and an endpoint for each file. */
export function configForEach(files) {
  const config = configWith();
  const each = (make) => Object.fromEntries(files.map((file, i) => [`n${i}`, make(file, `n${i}`)]));
  return {
    ...config,
    backends: each((openapi) => ({ ...config.backends.api, openapi })),
    endpoints: each((_, name) => ({ user_source: 'main', tools: [`${name}/*`] })),
  };
}

const AWKWARD_TEXT = 'a b&c=d+e?#%';
const PATTERNED = [
  ...['abcd', '1.2.3', 'refs/heads/a', 'https://a.example', 'ssh-rsa a'],
  ...['a'.repeat(40), `sha256:${'a'.repeat(64)}`],
];

function sampleText({ pattern, format, minLength = 0, maxLength }) {
  if (pattern) return PATTERNED.find((text) => new RegExp(pattern).test(text) && text.length >= minLength);
  if (format?.startsWith('date')) return '2026-01-02T03:04:05Z'.slice(0, format === 'date' ? 10 : 20);
  return AWKWARD_TEXT.padEnd(minLength, 'x').slice(0, maxLength);
}

/**
 * A value for a tool's schema, with every optional member that it can make. Of alternatives it
 * takes text if it can, since in a URL a number would fit that branch too.
 */
export function sampleOf(schema) {
  const branches = schema.oneOf ?? schema.anyOf ?? [];
  const branch = branches.find(({ type }) => type === 'string') ?? branches[0];
  if (branch) {
    const properties = { ...schema.properties, ...branch.properties };
    if (schema.oneOf && schema.properties) {
      const others = schema.oneOf.slice(1).flatMap(({ required = [] }) => required);
      for (const name of others) if (!branch.required?.includes(name)) delete properties[name];
    }
    return sampleOf({ ...schema, oneOf: undefined, anyOf: undefined, ...branch, properties });
  }
  if (schema.$ref) return undefined;
  if (schema.enum || 'const' in schema) return schema.enum?.[0] ?? schema.const;
  const [type] = [schema.type ?? (Object.keys(schema.properties ?? {}).length ? 'object' : 'string')].flat();
  if (type === 'object') {
    const members = Object.entries(schema.properties ?? {}).map(([name, member]) => [name, sampleOf(member)]);
    return Object.fromEntries(members.filter(([, value]) => value !== undefined));
  }
  if (type === 'array') {
    const item = sampleOf(schema.items);
    return item === undefined ? undefined : Array(schema.uniqueItems || schema.maxItems === 1 ? 1 : 2).fill(item);
  }
  if (type === 'string') return sampleText(schema);
  return type === 'boolean' ? true : (schema.minimum ?? schema.maximum ?? 7);
}
