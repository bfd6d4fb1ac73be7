// Random steps for the model of reports. The world is small, so that steps meet one another, and
// the choice leans towards what exists, or nearly everything would be refused.
import { picker } from './reports.js';

export const USERS = ['erin', 'frank', 'grace', 'heidi'];
const WORKSPACES = ['north', 'south', 'west'];
const PLANS = ['basic', 'pro', 'trial'];

const GUIDED_STEPS = 250;
const DRAWS = 6;

const ROLES = ['viewer', 'member', 'admin'];
const BOTH = ['basic', 'advanced'];
const PLAN_CHANGES = [
  ...[[], ['basic'], ['advanced'], BOTH, BOTH, BOTH].map((types) => ({ report_types: types })),
  ...[0, 2, 5, null, null].map((quota) => ({ monthly_quota: quota })),
  ...[0, 1, 2, 10].map((cap) => ({ max_active_jobs: cap })),
  ...[1, 30].map((days) => ({ retention_days: days })),
  { is_default: true },
];

const brandOf = (workspace) => `Brand of ${workspace}`;

/** Returns a function that gives the next step. */
function chooser(seed, model) {
  const pick = picker(seed);
  const usually = (likely, any) => pick(likely.length > 0 && pick([1, 1, 1, 1, 0]) ? likely : any);
  const user = () => usually([...model.enrolled], USERS);
  const workspace = () => usually([...model.workspaces.keys()], WORKSPACES);
  const via = () => pick(['api', 'gateway']);
  const callerIn = (place) => usually(USERS.filter((one) => place && model.roleOf(one, place)), USERS);

  function inWorkspace() {
    const id = workspace();
    return { caller: callerIn(model.workspaces.get(id)), workspace: id };
  }

  function onReport() {
    const recent = model.reports.filter((report) => !report.gone).slice(-8);
    const report = usually(recent, [...model.reports.slice(-20), {}, {}]);
    const caller = pick([callerIn(report.workspace), callerIn(report.workspace), report.by ?? user()]);
    return { caller, report: report.number };
  }

  function order() {
    const key = pick([undefined, 'one', 'two']);
    return { ...inWorkspace(), via: via(), topic: pick(['pricing', 'support']), type: pick(BOTH), key };
  }

  function listing() {
    const where = pick([inWorkspace(), { caller: user() }]);
    const status = pick([undefined, undefined, undefined, 'queued', 'completed', 'cancelled']);
    return { ...where, via: via(), status, limit: pick([4, 100]) };
  }

  function newBrand() {
    const where = inWorkspace();
    return { ...where, brand: brandOf(where.workspace) };
  }

  /** A change that bears on a report in the queue, if there is one. */
  function tightening() {
    const { workspace: place, type } = pick(model.queued()) ?? {};
    const others = { report_types: BOTH.filter((one) => one !== type) };
    return { plan: place?.plan ?? pick(PLANS), change: pick([others, others, { max_active_jobs: 1 }]) };
  }

  const actions = [
    [10, 'setPlan', () => ({ plan: pick(PLANS), change: pick(PLAN_CHANGES) })],
    [3, 'setPlan', tightening],
    [2, 'deletePlan', () => ({ plan: pick(PLANS) })],
    [6, 'setWorkspace', () => ({ workspace: pick(WORKSPACES), plan: pick([...PLANS, 'pro', undefined]) })],
    [3, 'showWorkspace', () => ({ workspace: workspace() })],
    [1, 'deleteWorkspace', () => ({ workspace: pick(WORKSPACES) })],
    [10, 'setMember', () => ({ workspace: workspace(), user: pick(USERS), role: pick(ROLES) })],
    [4, 'removeMember', () => ({ workspace: workspace(), user: user() })],
    [2, 'addStaff', () => ({ user: pick(USERS) })],
    [2, 'removeStaff', () => ({ user: usually([...model.staff], USERS) })],
    [2, 'removeUser', () => ({ user: pick(USERS) })],
    [5, 'work', () => ({})],
    [2, 'passDays', () => ({ days: pick([1, 7, 30]) })],
    [6, 'me', () => ({ caller: user(), via: via() })],
    [34, 'start', order],
    [10, 'list', listing],
    [14, 'status', () => ({ ...onReport(), via: via() })],
    [20, 'result', () => ({ ...onReport(), via: via() })],
    [5, 'csv', onReport],
    [12, 'cancel', () => ({ ...onReport(), via: via() })],
    [2, 'brands', inWorkspace],
    [5, 'loadBrand', newBrand],
    [3, 'deleteBrand', newBrand],
  ].flatMap(([weight, ...action]) => Array(weight).fill(action));

  return function nextStep() {
    const [action, fields] = pick(actions);
    const isIdle = action === 'work' && model.queued().length === 0;
    const isEarly = ['status', 'result', 'csv', 'cancel'].includes(action) && model.reports.length === 0;
    return isIdle || isEarly ? nextStep() : { action, ...fields() };
  };
}

/** Names what came of a step. A read is of a status or a result. */
export const outcome = ({ action, via = 'api' }, kind) =>
  `${['status', 'result'].includes(action) ? 'read' : action} via ${via}: ${kind}`;

/** Each step depends only on the seed and the model, to which the caller must apply the one before. */
export function* randomSteps(model, seed, count) {
  for (const [i, workspace] of WORKSPACES.entries()) {
    yield { action: 'setWorkspace', workspace, plan: 'pro' };
    yield { action: 'setMember', workspace, user: USERS[i], role: 'admin' };
    yield { action: 'loadBrand', workspace, caller: USERS[i], brand: brandOf(workspace) };
  }
  const nextStep = chooser(seed, model);
  const met = new Set();
  const foreseen = (step) => outcome(step, model.copy().apply(step).kind);
  for (let i = 0; i < count; i++) {
    // At first, steps with a new outcome are preferred, so that a short run meets the rare ones.
    const drawn = Array.from({ length: i < GUIDED_STEPS ? DRAWS : 0 }, nextStep);
    const novel = drawn.find((step) => !met.has(foreseen(step)));
    if (novel) met.add(foreseen(novel));
    yield novel ?? nextStep();
  }
  // A last look at all that is left.
  for (const workspace of WORKSPACES) yield { action: 'showWorkspace', workspace };
  for (const caller of USERS) yield* [{ action: 'me', caller }, { action: 'list', caller }];
}
