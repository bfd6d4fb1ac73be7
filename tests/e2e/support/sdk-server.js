// An MCP server with sessions and its own authorization server, all from the official SDK.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { DemoInMemoryAuthProvider } from '@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js';
import { requireBearerAuth } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import { mcpAuthRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';

/** It lists one tool a page, and each tool's result is its arguments. */
function newServer(names) {
  const capabilities = { tools: {}, logging: {} };
  const server = new Server({ name: 'echo', version: '1.0.0' }, { capabilities });
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    const at = Number(params?.cursor ?? 0);
    const tools = [{ name: names[at], inputSchema: { type: 'object' } }];
    return { tools, ...(names[at + 1] && { nextCursor: String(at + 1) }) };
  });
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { sendNotification }) => {
    await sendNotification({ method: 'notifications/message', params: { level: 'info', data: 1 } });
    return params.arguments;
  });
  return server;
}

/** Returns {url, sessions}, and closes with the test. Replies are SSE, unless `json` is set. */
export async function startSdkServer(t, names, { json = false } = {}) {
  const app = createMcpExpressApp();
  const listener = app.listen(0, '127.0.0.1');
  await once(listener, 'listening');
  t.after(() => listener.close().closeAllConnections());

  const issuerUrl = new URL(`http://127.0.0.1:${listener.address().port}`);
  const url = new URL('/mcp', issuerUrl);
  const provider = new DemoInMemoryAuthProvider((resource) => resource?.href === url.href);
  const sessions = new Map();
  app.use(mcpAuthRouter({ provider, issuerUrl, resourceServerUrl: url }));
  app.all('/mcp', requireBearerAuth({ verifier: provider }), async (request, response) => {
    let transport = sessions.get(request.headers['mcp-session-id']);
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        enableJsonResponse: json,
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => sessions.set(id, transport),
        onsessionclosed: (id) => sessions.delete(id),
      });
      await newServer(names).connect(transport);
    }
    await transport.handleRequest(request, response, request.body);
  });
  return { url: url.href, sessions };
}
