// Who may see and do what, as docs/reports.md tells it. It shares nothing with the services, and
// must follow that page, not their code.
//
// A step is {action, ...}, and names a report by its number in the order of acceptance. Its outcome
// is {answer, kind}: what the caller must get, and which of the rules led to that.

const ROLES = ['viewer', 'member', 'admin'];
const NEW_PLAN = { report_types: ['basic'], max_active_jobs: 10, monthly_quota: null, retention_days: 7 };

export const FIRST_PLANS = {
  basic: { report_types: ['basic'], max_active_jobs: 10, monthly_quota: 1000, retention_days: 7 },
  pro: { report_types: ['basic', 'advanced'], max_active_jobs: 100, monthly_quota: 10000, retention_days: 30 },
};

class Refusal extends Error {}

function refuse(code, why) {
  throw Object.assign(new Refusal(), { code, kind: why ? `${code} (${why})` : code });
}

const done = (kind = 'done') => ({ kind, answer: 'done' });
const statusOf = ({ number, status, failure }) => ({ number, status, failure });

export class ReportModel {
  plans = new Map(Object.entries(structuredClone(FIRST_PLANS)));
  defaultPlan = 'basic';
  workspaces = new Map();
  enrolled = new Set();
  staff = new Set();
  /** Every report ever accepted. One that is no more says why in `gone`. */
  reports = [];

  apply(step) {
    try {
      if (step.caller && !this.enrolled.has(step.caller)) refuse('USER_NOT_ENROLLED');
      return this[step.action](step);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { kind: error.kind, answer: { refused: error.code } };
    }
  }

  copy() {
    const { plans, defaultPlan, workspaces, enrolled, staff, reports } = this;
    const state = structuredClone({ plans, defaultPlan, workspaces, enrolled, staff, reports });
    return Object.assign(new ReportModel(), state);
  }

  roleOf(user, workspace) {
    const role = workspace.members.get(user);
    return this.staff.has(user) && role !== 'admin' ? 'member' : role;
  }

  queued() {
    return this.reports.filter((report) => !report.gone && report.status === 'queued');
  }

  // What an administrator does.

  setPlan({ plan, change: { is_default: isDefault, ...change } }) {
    const old = this.plans.get(plan);
    this.plans.set(plan, { ...NEW_PLAN, ...old, ...change });
    if (isDefault) this.defaultPlan = plan;
    return done(old ? 'changed' : 'made');
  }

  deletePlan({ plan }) {
    if (!this.plans.has(plan)) refuse('NOT_FOUND');
    const inUse = [...this.workspaces.values()].some((workspace) => workspace.plan === plan);
    if (inUse || plan === this.defaultPlan) refuse('CONFLICT');
    this.plans.delete(plan);
    return done();
  }

  setWorkspace({ workspace: id, plan }) {
    if (plan && !this.plans.has(plan)) refuse('INVALID_INPUT');
    const old = this.workspaces.get(id);
    const workspace = old ?? { id, plan: this.defaultPlan, members: new Map(), used: 0 };
    workspace.plan = plan ?? workspace.plan;
    this.workspaces.set(id, workspace);
    return done(old ? 'changed' : 'made');
  }

  showWorkspace({ workspace: id }) {
    const { plan, used, members } = this.#existing(id);
    return { kind: 'shown', answer: { plan, used, members: Object.fromEntries(members) } };
  }

  deleteWorkspace({ workspace: id }) {
    for (const report of this.#reportsOf(this.#existing(id))) report.gone = 'deleted';
    this.workspaces.delete(id);
    return done();
  }

  setMember({ workspace: id, user, role }) {
    const { members } = this.#existing(id);
    const kind = members.has(user) ? 'changed' : 'added';
    members.set(user, role);
    this.enrolled.add(user);
    return done(kind);
  }

  removeMember({ workspace: id, user }) {
    return this.#existing(id).members.delete(user) ? done() : refuse('NOT_FOUND');
  }

  addStaff({ user }) {
    this.staff.add(user);
    this.enrolled.add(user);
    return done();
  }

  removeStaff({ user }) {
    return this.staff.delete(user) ? done() : refuse('NOT_FOUND');
  }

  removeUser({ user }) {
    if (!this.enrolled.delete(user)) refuse('NOT_FOUND');
    this.staff.delete(user);
    for (const { members } of this.workspaces.values()) members.delete(user);
    return done();
  }

  // What happens by itself.

  work() {
    for (const report of this.queued()) {
      report.brand = report.workspace.brand;
      if (!this.#planHas(report)) this.#end(report, 'failed', 'TIER_DENIED');
      else if (!report.brand) this.#end(report, 'failed', 'REPORT_FAILED');
      else this.#end(report, 'completed');
    }
    return done();
  }

  passDays({ days }) {
    for (const report of this.reports.filter((one) => one.status !== 'queued')) {
      report.daysLeft -= days;
      if (report.daysLeft <= 0) report.gone ??= 'expired';
    }
    return done();
  }

  // What a user does.

  me({ caller }) {
    const answer = [...this.workspaces.values()]
      .filter((workspace) => this.roleOf(caller, workspace))
      .map((workspace) => [workspace.id, { plan: workspace.plan, role: this.roleOf(caller, workspace) }]);
    const kind = this.staff.has(caller) ? 'staff' : answer.length > 0 ? 'member' : 'of no workspace';
    return { kind, answer: Object.fromEntries(answer) };
  }

  start({ caller, workspace: id, topic, type, key }) {
    const workspace = this.#entered(caller, id, 'member');
    const first = this.#reportsOf(workspace).find((one) => key && one.key === key && one.by === caller);
    if (first && (first.topic !== topic || first.type !== type)) refuse('IDEMPOTENCY_KEY_REUSED');
    if (first) return { kind: 'repeated', answer: statusOf(first) };

    const report = { number: this.reports.length, workspace, by: caller, topic, type, key, status: 'queued' };
    const plan = this.plans.get(workspace.plan);
    const unfinished = this.queued().filter((one) => one.workspace === workspace);
    if (!this.#planHas(report)) refuse('TIER_DENIED');
    if (workspace.used >= (plan.monthly_quota ?? Infinity)) refuse('QUOTA_EXCEEDED');
    if (unfinished.length >= plan.max_active_jobs) refuse('CAPACITY_REACHED');
    workspace.used++;
    this.reports.push(report);
    return { kind: 'accepted', answer: statusOf(report) };
  }

  list({ caller, workspace: id, status }) {
    if (id) this.#entered(caller, id, 'viewer');
    const answer = this.reports
      .filter((report) => !report.gone && this.roleOf(caller, report.workspace))
      .filter((report) => (!id || report.workspace.id === id) && (!status || report.status === status))
      .map((report) => ({
        number: report.number,
        status: report.status,
        workspace: report.workspace.id,
        by: report.by,
        withheld: report.status === 'completed' && !this.#planHas(report),
      }))
      .reverse();
    const kind = answer.some((one) => one.withheld) ? 'some withheld' : answer.length > 0 ? 'some' : 'none';
    return { kind, answer };
  }

  status(step) {
    const report = this.#readable(step);
    return { kind: report.failure ? `failed (${report.failure})` : report.status, answer: statusOf(report) };
  }

  result(step) {
    const { status, number, workspace, topic, type, brand } = this.#readable(step);
    if (status !== 'completed') return this.status(step);
    return { kind: status, answer: { number, status, workspace: workspace.id, topic, type, brand } };
  }

  csv(step) {
    return this.#readable(step).status === 'completed' ? done() : refuse('REPORT_NOT_COMPLETED');
  }

  cancel(step) {
    const report = this.#visible(step);
    this.#entered(step.caller, report.workspace.id, 'member');
    const kind = report.status === 'queued' ? 'cancelled' : 'had ended';
    if (report.status === 'queued') this.#end(report, 'cancelled');
    return { kind, answer: statusOf(report) };
  }

  // A workspace here has its own brand, or none.

  brands({ caller, workspace: id }) {
    const { brand } = this.#entered(caller, id, 'viewer');
    return { kind: 'shown', answer: brand ? [brand] : [] };
  }

  loadBrand({ caller, workspace: id, brand }) {
    this.#entered(caller, id, 'admin').brand = brand;
    return done();
  }

  deleteBrand({ caller, workspace: id }) {
    const workspace = this.#entered(caller, id, 'admin');
    if (!workspace.brand) refuse('NOT_FOUND');
    workspace.brand = undefined;
    return done();
  }

  #existing = (id) => this.workspaces.get(id) ?? refuse('NOT_FOUND');
  #reportsOf = (workspace) => this.reports.filter((one) => !one.gone && one.workspace === workspace);
  #planHas = (report) => this.plans.get(report.workspace.plan).report_types.includes(report.type);

  #entered(user, id, needed) {
    const workspace = this.workspaces.get(id) ?? refuse('WORKSPACE_DENIED', 'unknown');
    const role = this.roleOf(user, workspace) ?? refuse('WORKSPACE_DENIED', 'foreign');
    if (ROLES.indexOf(role) < ROLES.indexOf(needed)) refuse('ROLE_DENIED');
    return workspace;
  }

  #visible({ caller, report: number }) {
    const report = this.reports[number] ?? refuse('REPORT_NOT_FOUND', 'unknown');
    if (report.gone) refuse('REPORT_NOT_FOUND', report.gone);
    if (!this.roleOf(caller, report.workspace)) {
      refuse('REPORT_NOT_FOUND', report.by === caller ? 'after leaving' : 'foreign');
    }
    return report;
  }

  #readable(step) {
    const report = this.#visible(step);
    const hasNothingToShow = ['failed', 'cancelled'].includes(report.status);
    return hasNothingToShow || this.#planHas(report) ? report : refuse('TIER_DENIED');
  }

  /** No worker has taken a report that is cancelled here, so that is given back too. */
  #end(report, status, failure) {
    const { workspace } = report;
    Object.assign(report, { status, failure, daysLeft: this.plans.get(workspace.plan).retention_days });
    if (status !== 'completed') workspace.used--;
  }
}
