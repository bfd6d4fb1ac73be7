// Our own OpenAPI files, as the judges of report-api's and the gateway's replies.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv/dist/2020.js';
import { parse } from 'yaml';
import { ROOT } from './folders.js';

export const PUBLIC_API = 'openapi.yaml';
export const ADMIN_API = 'admin.openapi.yaml';
export const GATEWAY_API = 'gateway.openapi.yaml';

/** Where each is, and what its `default` response says that it stands for. */
const FILES = {
  [PUBLIC_API]: { path: 'report-api/openapi.yaml', defaults: [400, 401, 413, 503] },
  [ADMIN_API]: { path: 'report-api/admin.openapi.yaml', defaults: [400, 401, 413, 503] },
  [GATEWAY_API]: { path: 'gateway/admin.openapi.yaml', defaults: [400, 401, 404, 409, 413, 415, 503] },
};

const isDate = (text) =>
  /^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text) === true;

const ajv = new Ajv({
  strict: false,
  formats: {
    uuid: /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/,
    date: isDate,
    'date-time': (text) =>
      isDate(text.slice(0, 10)) && /^T([01]\d|2[0-3])(:[0-5]\d){2}(\.\d+)?Z$/.test(text.slice(10)),
  },
});

const documents = {};
for (const [file, { path }] of Object.entries(FILES)) {
  documents[file] = parse(readFileSync(join(ROOT, 'services', path), 'utf8'));
  ajv.addSchema(documents[file], file);
}

/** Every operation of a file, as {method, route, responses}. */
export const operationsOf = (file) =>
  Object.entries(documents[file].paths).flatMap(([route, item]) =>
    Object.entries(item)
      .filter(([key]) => key !== 'parameters')
      .map(([method, { responses }]) => ({ method: method.toUpperCase(), route, responses })),
  );

/** The response that the file gives for this status, and the URI that names it. */
function findResponse(file, method, path, status) {
  const fits = (route) => new RegExp(`^${route.replace(/\{\w+\}/g, '[^/]+')}$`).test(path);
  const operation = operationsOf(file).find((one) => one.method === method && fits(one.route));
  assert.ok(operation, `${file} has no ${method} ${path}`);
  const { route, responses } = operation;
  const key = !responses[status] && FILES[file].defaults.includes(status) ? 'default' : status;
  if (!responses[key]?.$ref) {
    const step = encodeURIComponent(route.replaceAll('/', '~1'));
    return [responses[key], `${file}#/paths/${step}/${method.toLowerCase()}/responses/${key}`];
  }
  const [otherFile, pointer] = responses[key].$ref.split('#');
  const { components } = documents[otherFile || file];
  return [components.responses[pointer.split('/').at(-1)], `${otherFile || file}#${pointer}`];
}

export function assertDescribed(file, method, path, reply) {
  const about = `${method} ${path} answered ${reply.status}: ${reply.text.slice(0, 500)}`;
  const [response, uri] = findResponse(file, method, path, reply.status);
  assert.ok(response, `${file} lacks this status. ${about}`);
  for (const name of Object.keys(response.headers ?? {})) {
    assert.ok(reply.headers[name.toLowerCase()], `There is no ${name}. ${about}`);
  }
  if (!response.content) return assert.equal(reply.text, '', about);

  const [type] = reply.headers['content-type']?.split(';') ?? [];
  assert.ok(response.content[type], `${file} lacks the type ${type}. ${about}`);
  const validate = ajv.getSchema(`${uri}/content/${type.replace('/', '~1')}/schema`);
  const body = type === 'application/json' ? reply.json : reply.text;
  assert.ok(validate(body), `${ajv.errorsText(validate.errors)}. ${about}`);
}
