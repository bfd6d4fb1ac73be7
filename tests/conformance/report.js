// Judges the suite's results, and prints them.

/** The only scenario in which a tool is meant to fail. */
const ERROR_SCENARIO = 'tools-call-error';

const messages = (checks, wanted) =>
  checks
    .filter(({ status }) => status === wanted)
    .map(({ id, errorMessage, description }) => `${id}: ${errorMessage ?? description}`);

/**
 * Why a scenario did not pass. This is stricter than the suite, which passes one that checked
 * nothing, and takes any text for a tool's answer, even the gateway's refusal.
 */
function faults(scenario, checks = []) {
  const failures = messages(checks, 'FAILURE');
  if (failures.length > 0) return failures;
  if (!checks.some(({ status }) => status === 'SUCCESS')) return ['no check passed'];
  if (scenario === ERROR_SCENARIO) return [];
  return checks
    .filter(({ details }) => details?.result?.isError)
    .map(({ id, details }) => `${id}: the tool failed: ${JSON.stringify(details.result.content)}`);
}

/** One row of the table. `expected` scenarios must be `scored` and pass, and so must `also`. */
export function judge({ name, expected, scored, also = [] }, results) {
  const passes = (scenario) => faults(scenario, results.get(scenario)).length === 0;
  const unscored = [...results.keys()].filter((scenario) => !scored.includes(scenario));
  const required = [...scored, ...also];
  const noted = (label, find) =>
    required.flatMap((scenario) => find(scenario).map((text) => `${label} ${scenario}: ${text}`));
  const failures = noted('FAILED', (one) => faults(one, results.get(one)));
  const warnings = noted('warning', (one) => messages(results.get(one) ?? [], 'WARNING'));
  const passed = scored.filter(passes).length;
  return {
    name,
    ok: passed === expected && failures.length === 0,
    cells: [
      `${passed} of ${expected}`,
      warnings.length,
      `${unscored.filter(passes).length} of ${unscored.length}`,
    ],
    notes: [...failures, ...warnings],
  };
}

export function print(rows) {
  const line = (...cells) => cells.map((cell) => String(cell).padEnd(15)).join('');
  console.log(line('Scenarios', 'Passed', 'Warnings') + 'Unscored, passed');
  for (const { name, cells } of rows) console.log(line(name, ...cells).trimEnd());
  console.log();
  for (const { name, notes } of rows) notes.forEach((note) => console.log(`${name}: ${note}`));
}
