// Finds the refusals in the auth code that never ran. A refusal is a statement that makes or names
// an error, returns one, or says no by returning false or a null pointer.

const AUTH_CODE = [
  'common/crypto/',
  'common/http/peer.c',
  'common/oidc/',
  'services/gateway/identity/',
  'services/gateway/oauth/',
  'services/report-api/access_token.c',
  'services/report-api/clerk/signature.c',
  'services/report-api/token_claims.c',
  'services/token-broker/',
  'services/user-verifier/',
];

const NAMES_ERROR = /\berror_(say|because|wrap)\(|\b(refuse|unusable)\(|&(error_|oauth_invalid_)\w+/;
const ASKS_ABOUT_ERROR = /error_is\([^&]*&\w+\)|[=!]= &\w+/g;
const OUT_OF_MEMORY = /error_no_memory|arena_fail\(/;

/** Splits clang-formatted C into statements and conditions, as {first, last, text, scope}. */
function statementsOf(source) {
  const code = source.replace(/\/\*[^]*?\*\/|"(\\.|[^"\\\n])*"|'(\\.|[^'\\])'/g, (part) => part.replace(/./g, ' '));
  const statements = [];
  let scope = [];
  let open = [];
  for (const [index, line] of code.split('\n').entries()) {
    if (line.trim() || open.length > 0) open.push(line.trim());
    const text = open.join(' ');
    const isBalanced = text.split('(').length === text.split(')').length;
    const isWhole = /^(#|(\} )?(if|else|for|while|case|default)\b|cJSON_ArrayForEach)|[;{}]$/.test(text);
    if (!isBalanced || !isWhole) continue;
    if (line === '{') scope = []; // A function begins, and this is its heading.
    statements.push({ first: index + 2 - open.length, last: index + 1, text, scope });
    scope = [...scope, text];
    open = [];
  }
  return statements;
}

function isRefusal({ text, scope }) {
  if (NAMES_ERROR.test(text.replace(ASKS_ABOUT_ERROR, ''))) return true;
  if (text === 'return NULL;') return !/^(static )?const struct error \*/.test(scope[0]);
  return /^return (false|error|failure|refusal|\w+\(.*, error\));$/.test(text);
}

/** It says so, or follows `arena_fail`, or follows a test of nothing but an allocation. */
function isOutOfMemory({ text, scope }) {
  const before = scope.at(-1) ?? '';
  const tested = /^if \(!(\w+)\)$/.exec(before)?.[1];
  const allocation = new RegExp(`\\b${tested} = (ARENA_|arena_alloc|arena_own)`);
  return OUT_OF_MEMORY.test(text) || before.startsWith('arena_fail(') || scope.some((one) => allocation.test(one));
}

/** In `?:` and `TRY`, an error shares its line with success, so there each branch must have run. */
function wasReached({ text }, lines) {
  const branches = /\?|^TRY\(/.test(text) ? lines.flatMap((line) => line.branches) : [];
  return lines.some((line) => line.count > 0) && branches.every((branch) => branch.count > 0);
}

export const isAuthCode = (path) => AUTH_CODE.some((start) => path.startsWith(start));

/** Takes a file's text and gcovr's lines for it. Returns [{line, isOutOfMemory, wasReached}]. */
export function refusalsIn(source, lines) {
  return statementsOf(source)
    .filter(isRefusal)
    .map((statement) => {
      const own = lines.filter(({ line_number: at }) => at >= statement.first && at <= statement.last);
      return { statement, own };
    })
    .filter(({ own }) => own.length > 0)
    .map(({ statement, own }) => ({
      line: statement.first,
      isOutOfMemory: isOutOfMemory(statement),
      wasReached: wasReached(statement, own),
    }));
}
