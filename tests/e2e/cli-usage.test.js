// The CLI's help and exit codes: 0 for success, 1 for a failure and 2 for wrong usage.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openapi, Project, tenantgate } from './support/cli.js';
import { startDouble } from './support/index.js';

const commandsIn = (help) => help.match(/(?<=^ {2})\S+( \S+)?(?= {2})/gm);
const { stdout: HELP } = await tenantgate(['--help']);
const COMMANDS = commandsIn(HELP);

test('help lists the commands and the exit codes, on standard output', async () => {
  for (const word of ['--help', '-h', 'help']) {
    assert.deepEqual(await tenantgate([word]), { status: 0, stdout: HELP, stderr: '' });
  }
  for (const command of ['lock', 'tools', 'call', 'plans list']) assert.ok(COMMANDS.includes(command));
  assert.match(HELP, /^Exit codes: 0 /m);
  const members = ['list', 'set', 'remove', 'remove-all'].map((verb) => `members ${verb}`);
  assert.deepEqual(commandsIn((await tenantgate(['members', '--help'])).stdout), members);
});

test('every command has help, refuses a stray flag, and has --json if it lists', async () => {
  for (const command of COMMANDS) {
    const words = command.split(' ');
    const [help, same, stray] = await Promise.all(
      [[...words, '--help'], ['help', ...words], [...words, '--stray']].map((args) => tenantgate(args)),
    );
    assert.deepEqual([help.status, help.stderr, same], [0, '', help]);
    assert.match(help.stdout, new RegExp(`^usage: tenantgate ${command}[^]*\\n\\n\\S[^]*\\nExit codes: `));
    assert.doesNotMatch(help.stdout, /_KEYS=/, 'it did not run');
    assert.deepEqual([stray.status, stray.stdout], [2, ''], command);
    if (new RegExp(`^  ${command} +list `, 'm').test(HELP)) assert.match(help.stdout, /\[--json\]/);
  }
});

test('--version prints the version', async () => {
  const { status, stdout } = await tenantgate(['--version']);
  assert.equal(status, 0);
  assert.match(stdout, /^tenantgate \d+\.\d+\.\d+\n$/);
});

test('wrong usage exits with 2, and says what was wrong on standard error', async () => {
  assert.equal((await tenantgate(['keys'])).status, 0);
  for (const [args, expected] of [
    [[], /^usage: tenantgate COMMAND/],
    [['lokc'], /did not expect "lokc"[^]*usage: tenantgate COMMAND/],
    [['keys', 'more'], /did not expect "more"[^]*usage: tenantgate keys/],
    [['migrate', '--config', 'a.yaml'], /did not expect "--config"[^]*usage: tenantgate migrate/],
    [['lock', '--config'], /--config needs a file[^]*usage: tenantgate lock/],
    [['lock', '--config='], /--config needs a file/],
    [['members'], /^usage: tenantgate COMMAND[^]*members list/],
    [['members', 'add'], /did not expect "add"[^]*members set/],
    [['members', 'set', 'team'], /members set needs USER[^]*usage: tenantgate members set/],
    [['members', 'remove', 'team', ''], /members remove needs USER/],
    [['staff', 'list', '--json=no'], /did not expect "--json=no"/],
    [['load', 'team', 'a.jsonl', 'b.jsonl'], /did not expect "b.jsonl"/],
  ]) {
    const { status, stdout, stderr } = await tenantgate(args);
    assert.deepEqual([status, stdout], [2, ''], stderr);
    assert.match(stderr, expected);
  }
});

test('a failure exits with 1, and names the command and the cause', async (t) => {
  const project = new Project(t, { 'api.yaml': openapi({ '/a': { get: {} } }) });
  await project.lock();
  assert.deepEqual(await project.tryLock(['--config', 'other.yaml']), {
    status: 1,
    stdout: '',
    stderr: 'tenantgate lock: cannot read other.yaml: No such file or directory\n',
  });
});

test('an operand of load or explain is one segment of the path, even if it is only dots', async (t) => {
  const admin = await startDouble(() => ({ json: { rows: 1 } }));
  t.after(admin.close);
  const key = Buffer.alloc(32, 'k').toString('base64');
  const env = {
    TENANTGATE_GATEWAY_URL: admin.url,
    TENANTGATE_ADMIN_KEY: key,
    REPORT_API_ADMIN_URL: admin.url,
    REPORT_API_ADMIN_KEY: key,
  };
  const { dir: cwd } = new Project(t, { 'rows.jsonl': '{"name": "Acme"}\n' });
  for (const [operand, segment] of [
    ['a.b', 'a.b'],
    ['.', '%2E'],
    ['..', '%2E%2E'],
    ['../a?b', '..%2Fa%3Fb'],
  ]) {
    for (const args of [['load', operand, 'rows.jsonl'], ['explain', '--connection', operand, '--json']]) {
      const { status, stderr } = await tenantgate(args, { cwd, env });
      assert.equal(status, 0, stderr);
    }
    assert.deepEqual(admin.requests.splice(0).map(({ url }) => url.replace(/(?<=\/loads\/)[^/]+/, 'ID')), [
      `/admin/workspaces/${segment}/loads/ID/rows?first_line=1`,
      `/admin/workspaces/${segment}/loads/ID/commit`,
      `/admin/connections/${segment}/explain`,
    ]);
  }
});
