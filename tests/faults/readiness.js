// The local nginx has no health checks, and would send a frozen replica its share for ever. This
// does what Kubernetes does with the chart's readiness probe, at the slowest that it allows.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ROOT } from '../e2e/support/folders.js';
import { request } from '../e2e/support/http.js';

const chart = readFileSync(join(ROOT, 'deploy/helm/tenantgate/templates/deployments.yaml'), 'utf8');
const [probe] = /readinessProbe:.*?livenessProbe:/s.exec(chart);
const setting = (name, fallback) => Number(new RegExp(`${name}: (\\d+)`).exec(probe)?.[1] ?? fallback);

const PERIOD_MS = setting('periodSeconds', 10) * 1000;
const TIMEOUT_MS = setting('timeoutSeconds', 1) * 1000;
const FAILURES = setting('failureThreshold', 3);

function route(stack, replica, isReady) {
  const file = join(stack.dir, 'nginx/upstreams.conf');
  const prefix = `STACK_${replica}_`.replaceAll('-', '_').toUpperCase();
  const hosts = Object.keys(stack.env)
    .filter((name) => name.startsWith(prefix))
    .map((name) => new URL(stack.env[name]).host);
  const mark = (line, host) =>
    hosts.includes(host) ? `server ${host} max_fails=0${isReady ? '' : ' down'};` : line;
  writeFileSync(file, readFileSync(file, 'utf8').replace(/server (\S+) max_fails=0.*;/g, mark));
  process.kill(stack.pid('nginx'), 'SIGHUP');
}

/** Takes a replica out of nginx when its probes fail. Resolves once they pass and it is back in. */
export async function probeUntilBack(stack, replica) {
  const [, service, number] = /(.*)-(\d)/.exec(replica);
  const url = `${stack.address(service, 'ops', number)}/readyz`;
  await sleep(PERIOD_MS);
  for (let failures = 0; ; ) {
    const period = sleep(PERIOD_MS);
    const reply = await request(url, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {});
    if (reply?.status === 200) return failures >= FAILURES && route(stack, replica, true);
    if (++failures === FAILURES) route(stack, replica, false);
    await period;
  }
}
