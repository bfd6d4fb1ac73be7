// Makes the demo's keys and passwords once, and leaves them alone from then on.
//
//   keys.js folders        into /secrets/<holder>/<NAME>, a volume for each holder
//   keys.js secret NAME    into a Kubernetes Secret in this pod's namespace
//
// The stores are at <HOST_PREFIX>postgres and <HOST_PREFIX>redis.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import https from 'node:https';
import { text } from 'node:stream/consumers';

/** @typedef {Record<string, string>} Secrets */

const DATABASE_URLS = /_DATABASE_URL$/;

/** Which names each holder gets. */
const HOLDERS = {
  gateway: /GATEWAY|^TENANTGATE_ADMIN_|^REDIS_URL/,
  'token-broker': /BROKER|VAULT|REPORTS_OAUTH/,
  'user-verifier': /VERIFIER|COOKIE|SIGN_IN/,
  'report-api': /^REPORT_API_|^REDIS_URL/,
  'job-worker': /^JOB_WORKER_|^REDIS_URL/,
  admin: /_ADMIN_KEY$/,
  migrate: DATABASE_URLS,
  postgres: /^DEMO_DATABASE_/,
  redis: /^DEMO_REDIS_/,
  idp: /^DEMO_LOGIN_|_SECRET$/,
};

const random = (bytes = 24) => randomBytes(bytes).toString('hex');

/** @returns {Secrets} */
function newSecrets() {
  const prefix = process.env.HOST_PREFIX ?? '';
  const [database, redis] = [random(), random()];
  const env = {
    ...process.env,
    TENANTGATE_DATABASE_URL: `postgres://tenantgate:${database}@${prefix}postgres/tenantgate`,
  };
  const keys = execFileSync('tenantgate', ['keys'], { env, encoding: 'utf8' });
  return {
    ...Object.fromEntries([...keys.matchAll(/^(\w+)=(.*)$/gm)].map((line) => line.slice(1))),
    TENANTGATE_DATABASE_URL: env.TENANTGATE_DATABASE_URL,
    REDIS_URL: `redis://:${redis}@${prefix}redis`,
    SIGN_IN_SECRET: random(),
    REPORTS_OAUTH_SECRET: random(),
    DEMO_DATABASE_PASSWORD: database,
    DEMO_REDIS_PASSWORD: redis,
    DEMO_LOGIN_PASSWORD: random(10),
  };
}

/** One file is the record, so a start that is cut short cannot leave two sets mixed. */
function writeFolders() {
  const record = '/data/secrets.json';
  if (!fs.existsSync(record)) {
    fs.writeFileSync(`${record}.new`, JSON.stringify(newSecrets()), { mode: 0o600, flush: true });
    fs.renameSync(`${record}.new`, record);
  }
  /** @type {Secrets} */
  const secrets = JSON.parse(fs.readFileSync(record, 'utf8'));
  for (const [holder, names] of Object.entries(HOLDERS)) {
    for (const name of Object.keys(secrets).filter((one) => names.test(one))) {
      const file = `/secrets/${holder}/${name}`;
      fs.writeFileSync(`${file}.new`, secrets[name], { mode: 0o600 });
      fs.renameSync(`${file}.new`, file);
    }
  }
}

/** @param {string} name */
async function createSecret(name) {
  /** @param {string} file */
  const account = (file) =>
    fs.readFileSync(`/var/run/secrets/kubernetes.io/serviceaccount/${file}`, 'utf8');
  const request = https.request({
    method: 'POST',
    host: process.env.KUBERNETES_SERVICE_HOST,
    port: process.env.KUBERNETES_SERVICE_PORT,
    path: `/api/v1/namespaces/${account('namespace')}/secrets`,
    ca: account('ca.crt'),
    headers: { authorization: `Bearer ${account('token')}`, 'content-type': 'application/json' },
    signal: AbortSignal.timeout(30_000),
  });
  request.end(JSON.stringify({ metadata: { name }, stringData: newSecrets() }));
  const [response] = await once(request, 'response');
  const { message } = JSON.parse(await text(response));
  if (![201, 409].includes(response.statusCode)) throw new Error(message);
  console.log(`the Secret ${name} ${response.statusCode === 201 ? 'is made' : 'is there already'}`);
}

const [place, name] = process.argv.slice(2);
if (place === 'folders') writeFolders();
else if (place === 'secret' && name) await createSecret(name);
else throw new Error('usage: keys.js folders | secret NAME');
