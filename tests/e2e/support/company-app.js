// A company's app: a login, a cookie session of its own, and the handler in docs/own-verifier.md.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startDouble } from './double.js';
import { ROOT } from './folders.js';

export const VERIFY_PATH = '/tenantgate/verify';

const LOGIN_PAGE = {
  headers: { 'content-type': 'text/html' },
  body: '<form method="post"><input name="login"><button>Sign in</button></form>',
};

async function documentedHandler() {
  const manual = readFileSync(join(ROOT, 'docs/own-verifier.md'), 'utf8');
  const [, source] = /```js\n(.*?)```/s.exec(manual);
  return (await import(`data:text/javascript,${encodeURIComponent(source)}`)).verify;
}

/** The handler reads TENANTGATE_URL and VERIFIER_KEY from this process's environment. */
export async function startCompanyApp() {
  const verify = await documentedHandler();
  const sessions = new Map();

  function logIn({ url, text }) {
    const session = randomUUID();
    sessions.set(session, { id: new URLSearchParams(text).get('login') });
    const cookie = `app_session=${session}; Path=/; HttpOnly; SameSite=Lax`;
    return { status: 303, headers: { location: url, 'set-cookie': cookie } };
  }

  return startDouble((request, response) => {
    if (request.path !== VERIFY_PATH) return { status: 404 };
    if (request.method === 'POST') return logIn(request);
    const user = sessions.get(/app_session=([\w-]+)/.exec(request.headers.cookie)?.[1]);
    return user ? verify({ ...request, user }, response) : LOGIN_PAGE;
  });
}
