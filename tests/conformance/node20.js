// A module hook that lets the suite load on Node.js 20, which Debian ships. The suite imports
// fs.globSync, which is new in 22, and calls it only in its `tier-check` command.
const FS = `export * from 'node:fs'; export { default } from 'node:fs'; export let globSync;`;

export function resolve(specifier, context, next) {
  const isSuite = context.parentURL?.includes('/@modelcontextprotocol/conformance/');
  return next(isSuite && specifier === 'fs' ? `data:text/javascript,${FS}` : specifier, context);
}
