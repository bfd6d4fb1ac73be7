// The alerts' and the dashboard's queries, on a real Prometheus that scrapes a stack.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import {
  alerts,
  dashboard,
  NAMESPACE,
  selectorsIn,
  startPrometheus,
} from '../monitoring/prometheus.js';
import { eventually, request, SERVICES, signIn, startStack } from './support/index.js';
import { A_REPORT } from './support/oauth-server.js';
import { expireGrant, newMember } from './support/trips.js';
import { startUpstream } from './support/upstream.js';

const upstream = await startUpstream({ tools: [{ name: 'look' }] });
const stack = await startStack({
  overlay: {
    backends: { docs: { mcp: upstream.url, auth: 'none' } },
    endpoints: { default: { tools: ['reports/*', 'docs/*'] } },
  },
});
const prometheus = await startPrometheus(stack);
after(() => prometheus.stop());

const interpolated = (query) =>
  query.replaceAll('$namespace', NAMESPACE).replaceAll('$__rate_interval', '1m');

const hasData = async (query) =>
  (await prometheus.query(query)).some(({ value: [, number] }) => Number.isFinite(Number(number)));

async function makeTraffic() {
  const login = await newMember(stack);
  const { mcp, client } = await signIn(stack, login);
  await expireGrant(stack, login);
  await mcp.value('start_report', A_REPORT);
  await mcp.error('start_report', { ...A_REPORT, workspace_id: 'team-blue' });
  assert.equal((await client.refresh('unknown')).status, 400);
}

test('every series that an alert selects is there before anything has gone wrong', async () => {
  assert.equal((await request(stack.mcpUrl)).status, 401);
  const allUp = async () => (await prometheus.query('up == 1')).length === SERVICES.length;
  await eventually(allUp);
  for (const selector of alerts.flatMap(({ expr }) => selectorsIn(expr))) {
    await eventually(() => hasData(selector), { what: selector });
  }
});

test('a healthy stack meets the condition of no alert', async () => {
  for (const { alert, expr } of alerts) {
    // A task may have failed at start-up, while the stores were not yet there.
    if (alert !== 'TenantgateBackgroundTaskFailing') {
      assert.deepEqual(await prometheus.query(expr), [], alert);
    }
  }
});

test('every query of the dashboard returns data', async () => {
  const queries = dashboard.panels.flatMap(({ targets = [] }) => targets.map(({ expr }) => expr));
  assert.ok(queries.length > 0);
  await makeTraffic();
  // A rate needs a series to grow after Prometheus has first seen it.
  await eventually(() => hasData('tenantgate_tool_calls_total{outcome="access_denied"}'));
  await makeTraffic();
  for (const query of queries) {
    for (const selector of selectorsIn(query)) assert.match(selector, /namespace="\$namespace"/);
    await eventually(() => hasData(interpolated(query)), { what: query });
  }
});

test("the dashboard's variables choose the data source and list the namespaces", async () => {
  const [datasource, namespace] = dashboard.templating.list;
  assert.deepEqual([datasource.name, namespace.name], ['datasource', 'namespace']);
  for (const user of [namespace, ...dashboard.panels.filter(({ targets }) => targets)]) {
    assert.equal(user.datasource.uid, '${datasource}');
  }
  const [, selector, label] = /^label_values\((.+), (\w+)\)$/.exec(namespace.query);
  const values = (await prometheus.query(selector)).map(({ metric }) => metric[label]);
  assert.deepEqual(new Set(values), new Set([NAMESPACE]));
});
