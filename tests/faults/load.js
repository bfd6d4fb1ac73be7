// A steady load. Operations begin on time whether or not earlier ones have ended, as independent
// users' do, so one that hangs does not hide the next.
import * as operations from './operations.js';

/** Each second. The residents take turns at each. */
export const MIX = {
  readEntry: 6,
  readProfile: 2,
  write: 2,
  keyedWrite: 2,
  report: 2,
  refresh: 3,
  visit: 1,
  openPage: 2,
  useRevokedToken: 1,
  useExpiredToken: 1,
  useOtherEndpoint: 1,
  readOthersReport: 1,
  orderForOthers: 1,
};

/** Returns a function that stops the load, and waits for what is under way. */
export function startLoad(rig, mix = MIX) {
  const timers = Object.entries(mix).map(([name, perSecond]) => {
    let turn = rig.random.below(rig.residents.length);
    return setInterval(() => {
      const resident = rig.residents[turn++ % rig.residents.length];
      // Reads have a lane for each resident, so that there is no calm while any one is stuck.
      const lane = name === 'readEntry' ? `${name} ${resident.login}` : name;
      rig.ledger.track(lane, () => operations[name](rig, resident));
    }, 1000 / perSecond + rig.random.below(20));
  });
  return () => {
    timers.forEach(clearInterval);
    return rig.ledger.drain();
  };
}
