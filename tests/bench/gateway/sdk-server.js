// The peer: the least that a server on the official SDK can do for the same call. It checks a JWT
// and asks the backend, on node:http, which is quicker than fetch. Run with fork().
import { randomUUID } from 'node:crypto';
import { Agent, createServer, get } from 'node:http';
import { text } from 'node:stream/consumers';
import { NodeStreamableHTTPServerTransport, toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, fromJsonSchema, McpServer } from '@modelcontextprotocol/server';
import { importJWK, jwtVerify } from 'jose';

const { port, backendPort, jwk, schema } = JSON.parse(process.argv[2]);
const key = await importJWK(jwk, 'RS256');
const agent = new Agent({ keepAlive: true });
const inputSchema = fromJsonSchema(schema);

async function getInvoice({ id }, { http }) {
  const headers = { authorization: `Bearer ${http.authInfo.token}` };
  const options = { agent, host: '127.0.0.1', port: backendPort, path: `/invoices/${id}`, headers };
  const body = await text(await new Promise((done, fail) => get(options, done).on('error', fail)));
  return { content: [{ type: 'text', text: body }], structuredContent: JSON.parse(body) };
}

function newServer() {
  const server = new McpServer({ name: 'peer', version: '1.0.0' });
  server.registerTool('get_invoice', { inputSchema }, getInvoice);
  return server;
}

const handle = toNodeHandler(createMcpHandler(newServer));
const sessions = new Map();

/** A session keeps its server, where `handle` builds one for each request. */
async function handleInSession(request, response) {
  let transport = sessions.get(request.headers['mcp-session-id']);
  if (!transport) {
    transport = new NodeStreamableHTTPServerTransport({
      enableJsonResponse: true,
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
    });
    await newServer().connect(transport);
  }
  await transport.handleRequest(request, response);
}

createServer(async (request, response) => {
  const token = request.headers.authorization?.slice('Bearer '.length);
  const claims = await jwtVerify(token, key, { audience: 'peer' }).catch(() => undefined);
  if (!claims) return void response.writeHead(401).end();
  request.auth = { token, clientId: 'bench', scopes: [] };
  await (request.url === '/sessions' ? handleInSession : handle)(request, response);
}).listen(port, '127.0.0.1', () => process.send('ready'));
process.on('disconnect', () => process.exit());
