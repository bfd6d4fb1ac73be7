// What the chart renders. These need helm, but no cluster.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse } from 'yaml';
import { run } from '../e2e/support/deployed.js';
import { ROOT, scratchFolder } from '../e2e/support/folders.js';
import { SERVICES } from '../e2e/support/index.js';
import { NOTES_OPENAPI } from '../e2e/support/notes/company.js';
import {
  CHART,
  chartFile,
  componentOf,
  EVALUATION,
  helm,
  objectsIn,
  productionValues,
  render,
  renderText,
} from './support/chart.js';

const withConfig = (change) => productionValues('mcp.example.com', 'https://login.example.com', change);
const PRODUCTION = withConfig();
const production = await render(PRODUCTION);
const renderWith = (values) => render({ ...PRODUCTION, ...values });

const podOf = (objects, component) => objects.one('Deployment', component).spec.template;
const envOf = (objects, component) =>
  Object.fromEntries(podOf(objects, component).spec.containers[0].env.map((one) => [one.name, one.value]));
const secretsIn = ({ spec }) =>
  spec.volumes.find(({ name }) => name === 'secrets').secret.items.map(({ key }) => key);

function holdersIn(objects) {
  const holders = {};
  for (const object of [...objects.all('Deployment'), ...objects.all('Job')]) {
    for (const key of secretsIn(object.spec.template)) (holders[key] ??= []).push(componentOf(object));
  }
  return holders;
}

test('it passes helm lint, and renders the same twice, with no Secret', async () => {
  for (const values of [PRODUCTION, EVALUATION]) {
    await helm(['lint', '--strict'], values);
    const text = await renderText(values);
    assert.equal(await renderText(values), text);
    assert.doesNotMatch(text, /^kind: Secret$/m);
  }
  assert.deepEqual(production.all('Deployment').map(componentOf).sort(), [...SERVICES].sort());
});

for (const [what, change, sentence] of [
  ['no host', { host: '' }, /Set host to/],
  ['no Secret', { existingSecret: '' }, /Set existingSecret to/],
  ['no registry', { image: {} }, /Set image.registry to/],
  ['no config', { config: '' }, /--set-file config=/],
  ['a path for the config', { config: 'tenantgate.yaml' }, /--set-file config=/],
  ['a config that is not YAML', { config: 'a: [\nb' }, /not YAML/],
  ['no lock', { lock: '' }, /--set-file lock=/],
  ['a path for the lock', { lock: 'tenantgate.lock' }, /--set-file lock=/],
  ['a huge lock', { lock: PRODUCTION.lock.padEnd(1_000_001) }, /Set lockVolume.source/],
  ['two locks', { lockVolume: { source: { emptyDir: {} } } }, /either lock or/],
  ['another public_url', withConfig((c) => (c.public_url = 'https://a.example')), /correct host/],
  ['an unset reference', withConfig((c) => (c.name = { env: 'NAME' })), /Set NAME under common.env/],
  ['a reference that only one service has', { ...withConfig((c) => (c.name = { env: 'NAME' })), gateway: { env: [{ name: 'NAME', value: 'n' }] } }, /Set NAME/],
  ['a secret file that is not mounted', withConfig((c) => (c.user_sources.main.client_secret = { file: '/s/a' })), /Set userVerifier.volumes/],
  ['a client id that is a number', withConfig((c) => (c.providers.reports.client_id = 123)), /client_id in quotes/],
  ['an unknown provider', { reportApi: { provider: 'other' } }, /none named other/],
  ['a route with no parent', { httpRoute: { enabled: true } }, /Set httpRoute.parentRefs/],
  ['a URL for the host', { host: 'https://mcp.example.com' }, /host/],
  ['a mistyped key', { hots: 'x' }, /hots/],
  ['a mistyped setting', { gateway: { replica: 3 } }, /replica/],
  ['a mistyped resource', { jobWorker: { resources: { limit: {} } } }, /limit/],
  ['a mistyped peer', { networkPolicy: { from: { prometheus: [{ podselector: {} }] } } }, /podselector/],
]) {
  test(`it says what to change, given ${what}`, () => assert.rejects(renderWith(change), sentence));
}

test('each pod mounts only its own secrets, including those that the config names', async () => {
  const objects = await render(
    withConfig((config) => {
      config.backends.docs = { auth: { secret: { env: 'DOCS_KEY' } } };
      config.backends.open = { auth: 'none' };
      config.user_sources.main.verifier = { url: 'https://app.example.com', key: { env: 'VERIFIER_KEY' } };
      config.hooks = { policy: { secret: { env: 'HOOK_SECRET' } }, open: {} };
      config.clients = { agent: { client_secret: { env: 'AGENT_SECRET' } }, public: {} };
    }),
  );
  assert.deepEqual(holdersIn(objects), {
    AGENT_SECRET: ['gateway'],
    DOCS_KEY: ['gateway'],
    HOOK_SECRET: ['gateway'],
    JOB_WORKER_DATABASE_URL: ['job-worker', 'migrate'],
    REDIS_URL: ['gateway', 'job-worker', 'report-api'],
    REPORTS_OAUTH_SECRET: ['token-broker'],
    REPORT_API_ADMIN_KEY: ['report-api'],
    REPORT_API_DATABASE_URL: ['report-api', 'migrate'],
    SIGN_IN_SECRET: ['user-verifier'],
    TENANTGATE_ADMIN_KEY: ['gateway'],
    TENANTGATE_BROKER_DATABASE_URL: ['token-broker', 'migrate'],
    TENANTGATE_COOKIE_KEYS: ['user-verifier'],
    TENANTGATE_DATABASE_URL: ['migrate'],
    TENANTGATE_GATEWAY_DATABASE_URL: ['gateway', 'migrate'],
    TENANTGATE_GATEWAY_KEYS: ['gateway'],
    TENANTGATE_GATEWAY_TO_BROKER_KEY: ['gateway', 'token-broker'],
    TENANTGATE_VAULT_KEYS: ['token-broker'],
    TENANTGATE_VERIFIER_TO_BROKER_KEY: ['token-broker', 'user-verifier'],
    TENANTGATE_VERIFIER_TO_GATEWAY_KEY: ['gateway', 'user-verifier'],
    VERIFIER_KEY: ['user-verifier'],
  });
});

test('a change rolls the pods that read it, and no others', async () => {
  async function rolledBy(values) {
    const changed = await renderWith(values);
    const differs = (name) => JSON.stringify(podOf(changed, name)) !== JSON.stringify(podOf(production, name));
    const migrates = changed.all('Job')[0].metadata.name !== production.all('Job')[0].metadata.name;
    return [...SERVICES.filter(differs), ...(migrates ? ['migrate'] : [])];
  }
  assert.deepEqual(await rolledBy(withConfig((c) => (c.name = 'New'))), SERVICES.slice(0, 3));
  assert.deepEqual(await rolledBy({ lock: `${PRODUCTION.lock}\n` }), ['gateway']);
  assert.deepEqual(await rolledBy({ migration: { revision: 2 } }), ['migrate']);
  assert.deepEqual(await rolledBy({ image: { ...PRODUCTION.image, tag: 'new' } }), [...SERVICES, 'migrate']);
  assert.equal(production.all('Job')[0].metadata.annotations, undefined, 'it is no hook');
});

test('the config and the lock reach their ConfigMaps unchanged', async () => {
  const config = `\uFEFF# {{ not a template }} é\r\n${PRODUCTION.config.replaceAll('\n', '\r\n')}\r\n`;
  const objects = await renderWith({ config });
  assert.equal(objects.one('ConfigMap', 'config').data['tenantgate.yaml'], config);
  assert.equal(objects.one('ConfigMap', 'lock').data['tenantgate.lock'], PRODUCTION.lock);
});

test('a backend with oauth takes the lock to three services, and its secret to one', async () => {
  const readers = (objects) => SERVICES.filter((name) => envOf(objects, name).TENANTGATE_LOCK);
  const withClient = (id) =>
    withConfig(({ backends }) => {
      const oauth = { client_id: id, client_secret: { env: 'DOCS_SECRET' } };
      backends.docs = { mcp: 'https://docs.example.com', auth: { oauth }, lock_auth: { secret: { env: 'LISTER' } } };
      backends.open = { mcp: 'https://open.example.com', auth: 'none' };
    });
  const objects = await render(withClient('gateway'));
  assert.deepEqual(readers(production), ['gateway']);
  assert.deepEqual(readers(objects), ['gateway', 'token-broker', 'user-verifier']);
  for (const name of readers(objects))
    assert.deepEqual(podOf(objects, name).spec.volumes.at(-1), podOf(production, 'gateway').spec.volumes.at(-1));
  const { DOCS_SECRET, LISTER } = holdersIn(objects);
  assert.deepEqual([DOCS_SECRET, LISTER], [['token-broker'], undefined]);
  await assert.rejects(render(withClient({ env: 'DOCS_ID' })), /Set DOCS_ID under common.env/);
});

test('a big lock comes from a volume', async () => {
  const source = { persistentVolumeClaim: { claimName: 'locks' } };
  const objects = await renderWith({ lock: '', lockVolume: { source, path: 'v7.lock' } });
  assert.equal(objects.one('ConfigMap', 'lock'), undefined);
  assert.deepEqual(podOf(objects, 'gateway').spec.volumes.at(-1), { name: 'lock', ...source });
  assert.equal(envOf(objects, 'gateway').TENANTGATE_LOCK, '/etc/tenantgate/lock/v7.lock');
});

test('with the reports and Redis switched off, nothing needs them', async () => {
  const own = withConfig((config) => (config.backends.reports.url = 'https://api.example.com'));
  const off = { reportApi: { enabled: false }, jobWorker: { enabled: false }, redis: { enabled: false } };
  const objects = (await render({ ...own, ...off })).filter(({ kind }) => kind !== 'ConfigMap');
  assert.equal(objects.filter(({ kind }) => kind === 'Deployment').length, 3);
  assert.doesNotMatch(JSON.stringify(objects), /report.api|job.worker|redis|6379|"\/api"/i);
  await assert.rejects(renderWith(off), /TENANTGATE_REPORT_API_URL/);
});

test('a service’s settings go over the common ones', async () => {
  const objects = await renderWith({
    common: {
      runtimeClassName: 'gvisor',
      podAnnotations: { a: '1' },
      env: [{ name: 'LOG_LEVEL', value: 'warn' }, { name: 'DATABASE_SECONDS', value: '9' }],
      volumes: [{ name: 'extra', emptyDir: {} }],
      volumeMounts: [{ name: 'extra', mountPath: '/extra' }],
    },
    gateway: {
      image: 'example.com/gateway@sha256:0',
      podAnnotations: { b: '2' },
      autoscaling: { enabled: true, maxReplicas: 7 },
      env: [{ name: 'LOG_LEVEL', value: 'debug' }, { name: 'TENANTGATE_GATEWAY_KEYS', value: 'own' }],
    },
    tokenBroker: { disruptionBudget: { enabled: false } },
    userVerifier: { replicas: 1 },
    reportApi: { introspection: true },
  });
  const { metadata, spec } = podOf(objects, 'gateway');
  const env = envOf(objects, 'gateway');
  assert.deepEqual([metadata.annotations.a, metadata.annotations.b], ['1', '2']);
  assert.deepEqual([env.LOG_LEVEL, env.DATABASE_SECONDS, env.TENANTGATE_GATEWAY_KEYS_FILE], ['debug', '9', undefined]);
  assert.equal(spec.containers[0].env.length, Object.keys(env).length, 'none is set twice');
  assert.equal(spec.containers[0].image, 'example.com/gateway@sha256:0');
  assert.ok(spec.containers[0].volumeMounts.some(({ mountPath }) => mountPath === '/extra'));
  assert.equal(envOf(objects, 'token-broker').LOG_LEVEL, 'warn');
  assert.equal(envOf(objects, 'report-api').REPORT_API_CLIENT_SECRET_FILE, '/secrets/REPORTS_OAUTH_SECRET');
  for (const object of [...objects.all('Deployment'), ...objects.all('Job'), ...objects.all('Pod')]) {
    assert.equal((object.spec.template ?? object).spec.runtimeClassName, 'gvisor');
  }

  assert.equal(objects.one('Deployment', 'gateway').spec.replicas, undefined);
  assert.deepEqual(objects.all('HorizontalPodAutoscaler').map((one) => one.spec.maxReplicas), [7]);
  assert.deepEqual(objects.all('PodDisruptionBudget').map(componentOf), ['gateway', 'job-worker', 'report-api']);
});

test('a secret can come from elsewhere, and the migration then follows it', async () => {
  const url = { name: 'TENANTGATE_GATEWAY_DATABASE_URL', valueFrom: { secretKeyRef: { name: 'db', key: 'url' } } };
  const proxy = { name: 'proxy', image: 'proxy', restartPolicy: 'Always' };
  const objects = await render({
    ...withConfig((config) => (config.user_sources.main.client_secret = { file: '/vault/sign-in' })),
    common: { initContainers: [proxy] },
    gateway: { env: [url] },
    userVerifier: { volumeMounts: [{ name: 'vault', mountPath: '/vault' }] },
  });
  for (const pod of [podOf(objects, 'gateway'), objects.all('Job')[0].spec.template]) {
    assert.deepEqual([pod.spec.containers[0].env[0], pod.spec.initContainers], [url, [proxy]]);
    assert.ok(!secretsIn(pod).includes(url.name));
  }
});

test('null removes a default, and pinned images need no registry', async () => {
  const pinned = ['gateway', 'tokenBroker', 'userVerifier', 'reportApi', 'jobWorker'].map((key) => [key, { image: key }]);
  const objects = await renderWith({
    ...Object.fromEntries(pinned),
    enabled: true,
    image: {},
    migration: { image: 'cli', podAnnotations: null },
    common: { podAnnotations: null, autoscaling: null, podSecurityContext: { runAsUser: null } },
    httpRoute: { enabled: true, parentRefs: [{ name: 'public' }], timeout: '' },
  });
  const { securityContext } = podOf(objects, 'gateway').spec;
  assert.deepEqual([securityContext.runAsUser, securityContext.runAsNonRoot], [undefined, true]);
  assert.equal(objects.all('HTTPRoute')[0].spec.rules[0].timeouts, undefined);
});

test('the Ingress and the HTTPRoute have the same routes, all to public ports', async () => {
  const objects = await renderWith({ httpRoute: { enabled: true, parentRefs: [{ name: 'public' }] } });
  const line = (path, isExact, name, port) => `${path}${isExact ? '' : '*'} ${name.slice('tg-tenantgate-'.length)}:${port}`;
  const byIngress = objects.all('Ingress')[0].spec.rules[0].http.paths.map(({ path, pathType, backend: { service } }) =>
    line(path, pathType === 'Exact', service.name, service.port.number),
  );
  const byRoute = objects.all('HTTPRoute')[0].spec.rules.flatMap(({ matches, backendRefs: [{ name, port }] }) =>
    matches.map(({ path }) => line(path.value, path.type === 'Exact', name, port)),
  );
  assert.deepEqual(byRoute, byIngress);
  assert.deepEqual(byIngress, [
    ...['/mcp*', '/oauth*', '/.well-known*'].map((path) => `${path} gateway:8080`),
    '/api* report-api:8080',
    ...['/', '/auth*', '/account*', '/v1/auth*'].map((path) => `${path} user-verifier:8080`),
  ]);
});

/** Each call that a policy lets in. The caller's own policy must let it out. */
function callsAllowedBy(objects) {
  const peerOf = ([peer] = []) => peer?.podSelector?.matchLabels['app.kubernetes.io/component'];
  const [inbound, outbound] = [[], []];
  for (const policy of objects.all('NetworkPolicy')) {
    const own = componentOf(policy);
    for (const { from, ports } of policy.spec.ingress ?? []) inbound.push(`${peerOf(from) ?? 'outside'} > ${own}:${ports[0].port}`);
    for (const { to, ports } of policy.spec.egress ?? []) if (peerOf(to)) outbound.push(`${own} > ${peerOf(to)}:${ports[0].port}`);
  }
  assert.deepEqual(outbound.sort(), inbound.filter((call) => !call.startsWith('outside')).sort());
  return inbound.sort();
}

test('network policies deny all but the named calls', async () => {
  const { spec } = production.one('NetworkPolicy', 'default-deny');
  assert.deepEqual(Object.keys(spec), ['podSelector', 'policyTypes']);
  const internal = [
    'gateway > report-api:8080',
    'gateway > token-broker:8081',
    'test > gateway:8080',
    'user-verifier > gateway:8081',
    'user-verifier > token-broker:8081',
  ];
  const outside = [...SERVICES.map((name) => `${name}:9090`), 'gateway:8080', 'report-api:8080', 'user-verifier:8080'];
  assert.deepEqual(callsAllowedBy(production), [...internal, ...outside.map((to) => `outside > ${to}`)].sort());
  const closed = await renderWith({ networkPolicy: { from: { ingressController: [], prometheus: [] } } });
  assert.deepEqual(callsAllowedBy(closed), internal);
  const workerPorts = production.one('NetworkPolicy', 'job-worker').spec.egress.map(({ ports }) => ports[0].port);
  assert.deepEqual(workerPorts, [53, 5432, 6379]);

  const toPostgres = callsAllowedBy(await render(EVALUATION)).filter((call) => call.endsWith('postgres:5432'));
  const callers = toPostgres.map((call) => call.split(' ')[0]);
  assert.deepEqual(callers, ['gateway', 'job-worker', 'migrate', 'report-api', 'seed', 'token-broker']);
});

test('the admin API opens to named peers, and webhooks need no other public route', async () => {
  const objects = await renderWith({
    reportApi: { public: false, clerkWebhooks: true },
    networkPolicy: { from: { administrators: [{ namespaceSelector: {} }] } },
  });
  const added = callsAllowedBy(objects).filter((call) => !callsAllowedBy(production).includes(call));
  assert.deepEqual(added, ['outside > gateway:8081', 'outside > report-api:8081']);
  const paths = objects.all('Ingress')[0].spec.rules[0].http.paths.map(({ path }) => path);
  assert.deepEqual(paths.filter((path) => path.startsWith('/api')), ['/api/webhooks']);
  const secret = 'REPORT_API_CLERK_WEBHOOK_SECRET';
  assert.equal(envOf(objects, 'report-api')[`${secret}_FILE`], `/secrets/${secret}`);
});

test('monitoring objects hold the shipped files, with alerts narrowed to the namespace', async () => {
  const on = { enabled: true, labels: { release: 'prometheus' } };
  const objects = await renderWith({ monitoring: { serviceMonitor: on, alerts: on, dashboard: on } });
  const rulesOf = ({ groups }) => groups.flatMap(({ rules }) => rules);
  const rules = rulesOf(objects.all('PrometheusRule')[0].spec);
  assert.equal(rules.length, rulesOf(parse(chartFile('files/alerts.yaml'))).length);
  for (const { expr } of rules) assert.match(expr, /job="tenantgate",namespace="apps"/);
  assert.equal(objects.one('ConfigMap', 'metrics').data['tenantgate.json'], chartFile('files/dashboard.json'));

  const [{ metadata, spec }] = objects.all('ServiceMonitor');
  const service = objects.one('Service', 'metrics');
  assert.equal(metadata.labels.release, 'prometheus');
  assert.deepEqual({ ...service.metadata.labels, ...spec.selector.matchLabels }, service.metadata.labels);
  assert.equal(spec.endpoints[0].port, service.spec.ports[0].name);
});

const CLI = ['build/asan/bin', 'build/bin'].map((bin) => join(ROOT, bin, 'tenantgate')).find(fs.existsSync);
const needsCli = { skip: !CLI && 'it needs the CLI: run make' };

/** Runs init, then the command at the top of its values.yaml, with `template` for `install`. */
async function renderInit(t, flags, { openapi = NOTES_OPENAPI, more = '' } = {}) {
  const folder = scratchFolder('values');
  t.after(() => fs.rmSync(folder, { recursive: true }));
  await run(CLI, ['init', '--dir', folder, '--openapi', openapi, '--issuer', 'https://login.example.com', ...flags]);
  const [command] = /helm install.*?\n\n/s.exec(fs.readFileSync(join(folder, 'values.yaml'), 'utf8'));
  const ours = command.replaceAll('#', '').replace('install', 'template').replace(/CHART|REGISTRY/g, '"$$$&"');
  const env = { CHART, REGISTRY: 'registry.example.com', FOLDER: folder };
  return objectsIn(await run('sh', ['-c', `cd "$FOLDER" && ${ours.trim()} ${more}`], { env }));
}

test('init’s values give three services, with their own secrets and routes', needsCli, async (t) => {
  const objects = await renderInit(t, ['--public-url', 'https://mcp.example.com']);
  assert.deepEqual(objects.all('Deployment').map(componentOf), SERVICES.slice(0, 3));
  assert.deepEqual(holdersIn(objects).OIDC_CLIENT_SECRET, ['token-broker', 'user-verifier']);
  assert.doesNotMatch(JSON.stringify(objects), /report.api|job.worker|redis/i);
  for (const service of SERVICES.slice(0, 3)) {
    assert.equal(envOf(objects, service).TENANTGATE_PUBLIC_URL, 'https://mcp.example.com');
    assert.ok('OIDC_CLIENT_ID' in envOf(objects, service));
  }
  const paths = objects.all('Ingress')[0].spec.rules[0].http.paths.map(({ path }) => path);
  assert.deepEqual(paths, ['/mcp', '/oauth', '/.well-known', '/', '/auth', '/account', '/v1/auth']);
});

test('init’s values let the gateway reach an API on another port, with its key', needsCli, async (t) => {
  const flags = ['--auth', 'secret', '--tenant-claim', 'org_id', '--api-url', 'https://api.example.com:8443'];
  const objects = await renderInit(t, flags);
  assert.deepEqual(holdersIn(objects).API_SECRET, ['gateway']);
  const { egress } = objects.one('NetworkPolicy', 'gateway').spec;
  assert.ok(egress.some(({ to, ports }) => !to && ports[0].port === 8443));
});

test('init’s values ask where an API on the laptop will be', needsCli, async (t) => {
  const flags = ['--api-url', 'http://localhost:3000'];
  await assert.rejects(renderInit(t, flags), /Set TENANTGATE_API_URL under common.env/);
  const more = '--set-json \'gateway.env=[{"name": "TENANTGATE_API_URL", "value": "http://api"}]\'';
  assert.equal(envOf(await renderInit(t, flags, { more }), 'gateway').TENANTGATE_API_URL, 'http://api');
});

test('init’s values take a lock that no ConfigMap holds from a volume', needsCli, async (t) => {
  const openapi = join(ROOT, 'node_modules/@octokit/openapi/generated/api.github.com.json');
  const objects = await renderInit(t, ['--writes'], { openapi });
  assert.equal(objects.one('ConfigMap', 'lock'), undefined);
  assert.ok(podOf(objects, 'gateway').spec.volumes.at(-1).persistentVolumeClaim);
});

test('only administrators reach the admin API, and with it off nobody holds its key', async () => {
  const administrators = [{ podSelector: { matchLabels: { app: 'settings' } } }];
  async function gatewayWith(enabled) {
    const objects = await renderWith({ adminApi: { enabled }, networkPolicy: { from: { administrators } } });
    const { ingress } = objects.one('NetworkPolicy', 'gateway').spec;
    const rules = ingress.filter(({ from }) => from[0].podSelector?.matchLabels.app === 'settings');
    return [rules.flatMap(({ ports }) => ports), holdersIn(objects).TENANTGATE_ADMIN_KEY];
  }
  assert.deepEqual(await gatewayWith(true), [[{ port: 8081 }], ['gateway']]);
  assert.deepEqual(await gatewayWith(false), [[], undefined]);
});

/** The production values with what `tenantgate egress` prints for their config, and `more`. */
async function renderEgress(t, more, changeConfig = () => {}) {
  const values = withConfig((config) => {
    const hook = (url) => ({ url, secret: { env: 'HOOK_SECRET' }, at: ['pre'] });
    config.hooks = {
      address: hook('https://192.0.2.7:8443'),
      name: hook('https://hooks.example.com:9443'),
      service: hook('http://policy.security.svc'),
    };
    changeConfig(config);
  });
  const folder = scratchFolder('egress');
  t.after(() => fs.rmSync(folder, { recursive: true }));
  fs.writeFileSync(join(folder, 'tenantgate.yaml'), values.config);
  fs.writeFileSync(join(folder, 'tenantgate.lock'), values.lock);
  const { networkPolicy } = parse(await run(CLI, ['egress', '--config', join(folder, 'tenantgate.yaml')]));
  return render({ ...values, networkPolicy: { ...networkPolicy, ...more } });
}

/** A service's rules for all but the release's own pods, as "peer:port". */
function egressOf(objects, component) {
  const nameOf = ({ ipBlock, namespaceSelector }) =>
    ipBlock?.except ? 'public' : (ipBlock?.cidr ?? namespaceSelector.matchLabels['kubernetes.io/metadata.name']);
  return objects
    .one('NetworkPolicy', component)
    .spec.egress.filter(({ to }) => !to?.[0].podSelector)
    .map(({ to, ports }) => `${to ? nameOf(to[0]) : 'any'}:${ports?.[0].port ?? 'any'}`);
}

test('the values from `tenantgate egress` replace the broad rules', needsCli, async (t) => {
  const objects = await renderEgress(t, {
    podPorts: { idp: 3000 },
    moreHosts: { userVerifier: [{ cidr: '10.20.0.0/16', port: 443 }] },
  });
  const stores = ['any:53', 'any:5432', 'any:6379'];
  const derived = ['192.0.2.7/32:8443', 'public:9443', 'security:any', 'public:443'];
  assert.deepEqual(egressOf(objects, 'gateway'), [...stores, ...derived]);
  assert.deepEqual(egressOf(objects, 'token-broker'), ['any:53', 'any:5432', 'apps:3000']);
  assert.deepEqual(egressOf(objects, 'user-verifier'), ['any:53', 'apps:3000', '10.20.0.0/16:443']);
  assert.deepEqual(egressOf(objects, 'report-api'), egressOf(production, 'report-api'));
  assert.deepEqual(callsAllowedBy(objects), callsAllowedBy(production));
  assert.deepEqual(objects.all('CiliumNetworkPolicy'), []);
  await assert.rejects(renderEgress(t, { moreHosts: { gateway: [{ port: 443 }] } }), /moreHosts/);
  await assert.rejects(renderEgress(t, { internet: [] }), /internet/);
});

test('with Cilium, names are matched and no plain rule lets the same traffic by', needsCli, async (t) => {
  const more = { cilium: { enabled: true }, moreHosts: { gateway: [{ host: '*.example.net', port: 443 }] } };
  const objects = await renderEgress(t, more, (config) => (config.oauth = { metadata_documents: false }));
  assert.deepEqual(egressOf(objects, 'gateway'), ['any:5432', 'any:6379', '192.0.2.7/32:8443', 'security:any']);
  assert.deepEqual(objects.all('CiliumNetworkPolicy').map(componentOf), ['gateway']);
  const { endpointSelector, egress: [dns, ...names] } = objects.one('CiliumNetworkPolicy', 'gateway').spec;
  assert.deepEqual(endpointSelector, objects.one('NetworkPolicy', 'gateway').spec.podSelector);
  assert.deepEqual(dns.toPorts[0].rules, { dns: [{ matchPattern: '*' }] });
  const rule = (match, port) => ({ toFQDNs: [match], toPorts: [{ ports: [{ port, protocol: 'TCP' }] }] });
  assert.deepEqual(names, [rule({ matchName: 'hooks.example.com' }, '9443'), rule({ matchPattern: '*.example.net' }, '443')]);
});
