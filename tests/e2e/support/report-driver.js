// Takes the model's steps on a real stack, and puts each reply in the model's terms.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { eventually } from './eventually.js';
import { defined } from './http.js';
import { signIn } from './oauth.js';
import { FIRST_PLANS } from './report-model.js';
import { AdminCaller, ReportCaller, runWorker } from './reports.js';

/** Each refusal's HTTP status, and the gateway's code for it. */
const REFUSALS = {
  USER_NOT_ENROLLED: [403, 'ACCESS_DENIED'],
  WORKSPACE_DENIED: [403, 'ACCESS_DENIED'],
  ROLE_DENIED: [403, 'ACCESS_DENIED'],
  TIER_DENIED: [403, 'ACCESS_DENIED'],
  REPORT_NOT_FOUND: [404, 'NOT_FOUND'],
  INVALID_INPUT: [400],
  NOT_FOUND: [404],
  CONFLICT: [409],
  REPORT_NOT_COMPLETED: [409],
  IDEMPOTENCY_KEY_REUSED: [422, 'INVALID_ARGUMENT'],
  QUOTA_EXCEEDED: [429, 'RATE_LIMITED'],
  CAPACITY_REACHED: [429, 'RATE_LIMITED'],
};
/** These must not give away which of their causes applies. */
const UNVARYING = ['WORKSPACE_DENIED', 'REPORT_NOT_FOUND'];

/** The API's route behind each tool. */
const ROUTES = {
  get_current_user: (api) => api.me(),
  start_report: (api, { idempotency_key: key, ...json }) =>
    api.post({ json, headers: { 'idempotency-key': key } }),
  list_reports: (api, query) => api.list(query),
  get_report_status: (api, { report_id: id }) => api.status(id),
  get_report_result: (api, { report_id: id }) => api.result(id),
  cancel_report: (api, { report_id: id }) => api.cancel(id),
};

class Refused extends Error {}

export class ReportDriver {
  #stack;
  #admin;
  #users;
  #test;
  #ids = [];
  #messages = {};

  constructor(stack, users) {
    this.#stack = stack;
    this.#admin = AdminCaller.of(stack);
    this.#users = users;
  }

  /** Jobs then stay queued until a `work` step. */
  static async of(stack, logins) {
    const both = async (login) => [
      login,
      { api: await ReportCaller.signedIn(stack, login), mcp: (await signIn(stack, login)).mcp },
    ];
    const [users] = await Promise.all([Promise.all(logins.map(both)), stack.stop('job-worker')]);
    return new ReportDriver(stack, Object.fromEntries(users));
  }

  /** Brings the stack to where a new model starts. */
  async reset(t) {
    const admin = this.#admin;
    this.#test = t;
    this.#ids = [];
    const { workspaces } = await admin.read('/workspaces');
    for (const { workspace_id: id } of workspaces) await admin.remove(`/workspaces/${id}`);
    for (const login of Object.keys(this.#users)) await admin.delete(`/users/${login}`);
    await admin.set('/plans/basic', { ...FIRST_PLANS.basic, is_default: true });
    await admin.set('/plans/pro', FIRST_PLANS.pro);
    const { plans } = await admin.read('/plans');
    for (const { plan_id: id } of plans) if (!FIRST_PLANS[id]) await admin.remove(`/plans/${id}`);
  }

  async apply(step) {
    try {
      return await this[step.action](step);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      return { refused: error.message };
    }
  }

  setPlan = ({ plan, change }) => this.#done(this.#admin.put(`/plans/${plan}`, change));
  deletePlan = ({ plan }) => this.#done(this.#admin.delete(`/plans/${plan}`));
  setWorkspace = ({ workspace, plan }) => this.#done(this.#admin.put(`/workspaces/${workspace}`, { plan }));
  deleteWorkspace = ({ workspace }) => this.#done(this.#admin.delete(`/workspaces/${workspace}`));
  setMember = ({ workspace, user, role }) =>
    this.#done(this.#admin.put(`/workspaces/${workspace}/members/${user}`, { role }));
  removeMember = ({ workspace, user }) =>
    this.#done(this.#admin.delete(`/workspaces/${workspace}/members/${user}`));
  addStaff = ({ user }) => this.#done(this.#admin.put(`/staff/${user}`));
  removeStaff = ({ user }) => this.#done(this.#admin.delete(`/staff/${user}`));
  removeUser = ({ user }) => this.#done(this.#admin.delete(`/users/${user}`));

  async showWorkspace({ workspace }) {
    const shown = await this.#body(this.#admin.get(`/workspaces/${workspace}`));
    const { members } = await this.#admin.read(`/workspaces/${workspace}/members`);
    const roles = Object.fromEntries(members.map((member) => [member.user_id, member.role]));
    return { plan: shown.plan, used: shown.reports_this_month, members: roles };
  }

  async work() {
    const unfinished = "SELECT FROM reports.jobs WHERE status IN ('queued', 'running')";
    const worker = await runWorker(this.#stack, this.#test);
    await eventually(async () => (await this.#stack.sql(unfinished)).length === 0);
    await worker.stop();
    return 'done';
  }

  async passDays({ days }) {
    await this.#stack.sql("UPDATE reports.jobs SET expires_at = expires_at - $1 * interval '1 day'", [days]);
    return 'done';
  }

  async me(step) {
    const { user_id: user, workspaces } = await this.#call(step, 'get_current_user', {});
    assert.equal(user, step.caller);
    return Object.fromEntries(workspaces.map((one) => [one.workspace_id, { plan: one.tier, role: one.role }]));
  }

  async start(step) {
    const { workspace, topic, type, key } = step;
    const order = { workspace_id: workspace, topic, report_type: type, idempotency_key: key };
    const status = await this.#call(step, 'start_report', order);
    if (!this.#ids.includes(status.report_id)) this.#ids.push(status.report_id);
    return this.#statusOf(status);
  }

  async list(step) {
    const query = { workspace_id: step.workspace, status: step.status, limit: step.limit };
    const reports = [];
    do {
      const page = await this.#call(step, 'list_reports', query);
      reports.push(...page.reports);
      query.cursor = page.next_cursor;
    } while (query.cursor && reports.length <= this.#ids.length);
    return reports.map((report) => ({
      number: this.#ids.indexOf(report.report_id),
      status: report.status,
      workspace: report.workspace_id,
      by: report.created_by,
      withheld: report.withheld ?? false,
    }));
  }

  status = async (step) => this.#statusOf(await this.#callOnReport(step, 'get_report_status'));
  cancel = async (step) => this.#statusOf(await this.#callOnReport(step, 'cancel_report'));
  csv = (step) => this.#done(this.#api(step).csv(this.#idOf(step)));

  async result(step) {
    const result = await this.#callOnReport(step, 'get_report_result');
    const { status, workspace_id: workspace, topic, report_type: type, brand } = result;
    if (status !== 'completed') return this.#statusOf(result);
    return { number: this.#ids.indexOf(result.report_id), status, workspace, topic, type, brand };
  }

  async brands(step) {
    return (await this.#body(this.#api(step).brands(step.workspace))).brands.map((brand) => brand.name);
  }

  loadBrand = (step) =>
    this.#done(this.#api(step).load(step.workspace, { brands: [{ name: step.brand, is_own: true }] }));
  deleteBrand = (step) => this.#done(this.#api(step).deleteBrand(step.workspace, step.brand));

  #api = ({ caller }) => this.#users[caller].api;
  #idOf = ({ report }) => this.#ids[report] ?? randomUUID();
  #callOnReport = (step, tool) => this.#call(step, tool, { report_id: this.#idOf(step) });
  #done = (reply) => this.#body(reply).then(() => 'done');

  #statusOf({ report_id: id, status, error }) {
    return { number: this.#ids.indexOf(id), status, failure: error?.code };
  }

  async #call(step, tool, args) {
    if (step.via !== 'gateway') return this.#body(ROUTES[tool](this.#api(step), args));
    const { isError, structuredContent } = await this.#users[step.caller].mcp.call(tool, defined(args));
    if (!isError) return structuredContent;
    const { code, details = {} } = structuredContent.error;
    assert.equal(code, REFUSALS[details['error.code']]?.[1], JSON.stringify(structuredContent));
    return this.#refuse(details['error.code'], details['error.message']);
  }

  async #body(reply) {
    const { status, json, text } = await reply;
    if (status < 300) return json;
    assert.equal(status, REFUSALS[json.error.code]?.[0], text);
    return this.#refuse(json.error.code, json.error.message);
  }

  #refuse(code, message) {
    if (UNVARYING.includes(code)) assert.equal(message, (this.#messages[code] ??= message));
    throw new Refused(code);
  }
}
