// The CLI's help and exit codes: 0 for success, 1 for a failure and 2 for wrong usage.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openapi, Project, tenantgate } from './support/cli.js';

const group = (name, ...verbs) => verbs.map((verb) => `${name} ${verb}`);
const MEMBERS = group('members', 'list', 'set', 'remove', 'remove-all');
const COMMANDS = [
  ...['keys', 'migrate', 'lock', 'probe', 'load'],
  ...group('workspaces', 'list', 'set', 'delete'),
  ...MEMBERS,
  ...group('staff', 'list', 'add', 'remove'),
  ...group('plans', 'list', 'set', 'delete'),
  ...group('brands', 'list', 'delete'),
  ...group('engines', 'list', 'delete'),
];

const commandsIn = (help) => help.match(/(?<=^ {2})\S+( \S+)?(?= {2})/gm);

test('help lists every command, on standard output', async () => {
  for (const word of ['--help', '-h', 'help']) {
    const { status, stdout, stderr } = await tenantgate([word]);
    assert.deepEqual([status, stderr], [0, '']);
    assert.deepEqual(commandsIn(stdout), COMMANDS);
  }
  assert.deepEqual(commandsIn((await tenantgate(['members', '--help'])).stdout), MEMBERS);
});

test("a command's help describes it, and does not run it", async () => {
  for (const command of COMMANDS) {
    const words = command.split(' ');
    for (const args of [[...words, '--help'], ['help', ...words]]) {
      const { status, stdout, stderr } = await tenantgate(args);
      assert.deepEqual([status, stderr], [0, '']);
      assert.ok(stdout.startsWith(`usage: tenantgate ${command}`), `${args}: ${stdout}`);
      assert.doesNotMatch(stdout, /_KEYS=/);
    }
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
