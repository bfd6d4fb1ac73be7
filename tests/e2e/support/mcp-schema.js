// The specification's own JSON Schemas, from $TEST_DATA/mcp-schema/<revision>.json.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv07 from 'ajv';
import Ajv2020 from 'ajv/dist/2020.js';

const { TEST_DATA } = process.env;
const validators = new Map();

/** Options for a test that does nothing without the schemas. */
export const NEEDS_SCHEMAS = { skip: !TEST_DATA && 'TEST_DATA is not set' };

function load(revision) {
  const schema = JSON.parse(readFileSync(join(TEST_DATA, `mcp-schema/${revision}.json`), 'utf8'));
  const [Ajv, section] = schema.$defs ? [Ajv2020, '$defs'] : [Ajv07, 'definitions'];
  const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(schema, 'mcp');
  return (name) => ajv.getSchema(`mcp#/${section}/${name}`);
}

/** Checks a value against one of a revision's definitions, if the schemas are there. */
export function assertConforms(revision, name, value) {
  if (!TEST_DATA) return;
  if (!validators.has(revision)) validators.set(revision, load(revision));
  const validate = validators.get(revision)(name);
  assert.ok(validate(value), `not a ${name}: ${JSON.stringify([value, validate.errors])}`);
}

const hasTasks = Boolean(TEST_DATA) && existsSync(join(TEST_DATA, 'mcp-schema/tasks.json'));

export const NEEDS_TASKS_SCHEMA = { skip: !hasTasks && 'TEST_DATA has no mcp-schema/tasks.json' };

/** The same for the tasks extension, whose schema comes from a repository of its own. */
export function assertConformsToTasks(name, value) {
  if (hasTasks) assertConforms('tasks', name, value);
}
