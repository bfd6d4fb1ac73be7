// The chart as users get it: packaged.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parse, parseAllDocuments } from 'yaml';
import { REGISTRY, run, TAG } from '../../e2e/support/deployed.js';
import { ROOT, scratchFolder } from '../../e2e/support/folders.js';

const SOURCE = join(ROOT, 'deploy/helm/tenantgate');
const folder = scratchFolder('chart');
process.on('exit', () => rmSync(folder, { recursive: true }));

export const CHART = /\S+\.tgz/.exec(await run('helm', ['package', SOURCE, '-d', folder]))[0];
export const chartFile = (path) => readFileSync(join(SOURCE, path), 'utf8');

const image = { registry: REGISTRY, tag: TAG };
export const EVALUATION = { ...parse(chartFile('values-evaluation.yaml')), image };

/** All that production needs, for the demo's config with the issuer written out. */
export function productionValues(host, issuer, changeConfig = () => {}) {
  const config = parse(chartFile('files/demo/tenantgate.yaml'));
  for (const client of [config.user_sources.main, config.providers.reports]) {
    Object.assign(client, { issuer, internal_url: 'http://idp:8080/idp' });
  }
  delete config.rate_limits;
  config.watching = { loop_calls: 0 };
  changeConfig(config);
  const lock = chartFile('files/demo/tenantgate.lock');
  return { host, image, existingSecret: 'keys', config: JSON.stringify(config, null, 2), lock };
}

export const helm = (args, values) =>
  run('helm', [...args, CHART, '--values', '-'], { input: JSON.stringify(values) });

export const renderText = (values) => helm(['template', 'tg', '--namespace', 'apps'], values);

/** The objects, with `one(kind, component)` and `all(kind)`. */
export function objectsIn(text) {
  const objects = parseAllDocuments(text).map((one) => one.toJS()).filter(Boolean);
  const all = (kind) => objects.filter((one) => one.kind === kind);
  const one = (kind, component) => all(kind).find((object) => componentOf(object) === component);
  return Object.assign(objects, { all, one });
}

export const render = async (values) => objectsIn(await renderText(values));

export const componentOf = ({ metadata }) => metadata.labels['app.kubernetes.io/component'];
