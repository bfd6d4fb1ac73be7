import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Runs `test(rig, problems)`, takes the stack down, and exits: with 1 if there was any problem. */
export async function finish(rig, test) {
  const { stack, ledger } = rig;
  const problems = [];
  await test(rig, problems).catch((error) => problems.push(error.stack));

  const troubled = ledger.operations
    .filter(({ began, ended, failure }) => failure || !ended || ended - began > rig.slowMs)
    .map(({ fault, ...operation }) => `${JSON.stringify({ fault: fault.name, ...operation })}\n`);
  writeFileSync(join(stack.dir, 'log/troubled-operations.log'), troubled.join(''));
  await stack.close().catch((error) => problems.push(error.message));

  for (const problem of problems) console.error(`FAILED ${problem}`);
  console.log(`Logs: ${stack.dir}/log`);
  process.exit(problems.length > 0 ? 1 : 0);
}
