// A provider whose refreshes follow the organization that the user has open at the time.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { request, signIn, startStack } from './support/index.js';
import { signJwt, startOidcDouble } from './support/oidc-double.js';
import { grantsOf, linkFrom, whoIs } from './support/trips.js';

const TOOL = 'crm_get_current_user';

const crm = await startOidcDouble();
const overlay = { ...crm.asProvider('crm'), user_sources: { crm: crm.asSource() } };
Object.assign(overlay.providers.crm, { user_source: 'crm', scopes: ['openid'] });
Object.assign(overlay.endpoints.crm, { user_source: 'crm', tenant: { claim: 'org_id' } });
const stack = await startStack({ overlay });

test('a refresh into another tenant drops the grant, and its token is never used', async () => {
  crm.idToken = (claims) => signJwt({ ...claims, org_id: 'red' }, crm.key);
  const { mcp } = await signIn(stack, 'dora', { endpoint: 'crm', browser: stack.browser(crm.url) });
  const refreshInto = async (org_id) => {
    const id_token = await signJwt({ sub: 'dora', org_id }, crm.key);
    crm.tokenReply = (json) => ({ json: { ...json, id_token } });
    crm.revokeAccessTokens();
  };

  await refreshInto('red');
  assert.equal(await whoIs(mcp, TOOL), 'dora');
  await refreshInto('blue');
  await linkFrom(mcp, TOOL);
  assert.equal(crm.server.requests.at(-1).path, '/token');
  assert.deepEqual(await grantsOf(stack, 'dora'), []);
});

test('during a roll-out, a tenant from another claim finds no grant', async () => {
  const [{ id }] = await stack.sql('SELECT id FROM gateway.users');
  const ask = (tenant_claim) =>
    request(`${stack.address('token-broker', 'internal')}/internal/tokens`, {
      bearer: stack.env.TENANTGATE_GATEWAY_TO_BROKER_KEY,
      json: { user_id: id, endpoint: 'crm', provider: 'crm', tenant: 'red', tenant_claim },
    });
  assert.equal((await ask('org_id')).status, 200);
  assert.equal((await ask('team_id')).status, 503);
});
