// All that an end-to-end test needs, from one import:
//
//   const stack = await startStack({ overlay: { lifetimes: { code_seconds: 1 } } });
//   test('Alice sees her workspace', async () => {
//     const { mcp } = await signIn(stack, 'alice');
//     assert.equal((await mcp.value('get_current_user')).workspaces.length, 1);
//   });
export { playStory } from '../../../deploy/local/story.js';
export { accessibilityViolations, launchChromium } from './chromium.js';
export { certificateAuthority, startDouble } from './double.js';
export { eventually } from './eventually.js';
export { request } from './http.js';
export { McpCaller, MODERN, REVISIONS } from './mcp.js';
export { newPkce, OAuthClient, REDIRECT_URI, signIn } from './oauth.js';
export { connectSdk, SDK_CLIENTS } from './sdk.js';
export { SERVICES, startStack } from './stack.js';
export { startUpstream } from './upstream.js';
