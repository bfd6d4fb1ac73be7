// Fails each allocation and each call of a library in turn, in the main flows.
//
// A flow is a function of the rig that gets ready, and returns what one round does.
import { after, test } from 'node:test';
import { calling } from './flows/calling.js';
import { connecting } from './flows/connecting.js';
import { refusals } from './flows/refusals.js';
import { reports } from './flows/reports.js';
import { startRig } from './rig.js';
import { tally, walk } from './walk.js';

const rig = await startRig();

for (const [group, flows] of Object.entries({ connecting, calling, reports, refusals })) {
  for (const [name, prepare] of Object.entries(flows)) {
    test(`${group}: ${name}`, async (t) => walk(t, rig, await prepare(rig)));
  }
}

after(async () => {
  const total = [...tally.values()].reduce((sum, count) => sum + count, 0);
  console.log(`${total} failures: ${[...tally].map(([name, count]) => `${name} ${count}`).join(', ')}`);
  await rig.close();
});
