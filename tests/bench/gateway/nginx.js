// nginx, as the static backend and as the plain proxy that the gateway is compared with.
import { spawn } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../../e2e/support/eventually.js';

const TEMP_PATHS = ['client_body', 'proxy', 'fastcgi', 'scgi', 'uwsgi'];

/** One process, with no log. `http` is the inside of that block, and listens on `port`. */
export async function startNginx(folder, port, http) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events { worker_connections 8192; }
     http {
       access_log off; keepalive_requests 100000000; default_type application/json;
       ${TEMP_PATHS.map((kind) => `${kind}_temp_path temp;`).join(' ')}
       ${http}
     }`,
  );
  const child = spawn('nginx', ['-e', 'stderr', '-p', `${folder}/`, '-c', 'nginx.conf'], {
    stdio: 'inherit',
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
  });
  await eventually(() => fetch(`http://127.0.0.1:${port}/`).catch(() => false));
  return child;
}

export const plainProxy = (port, backendPort) =>
  `upstream backend { server 127.0.0.1:${backendPort}; keepalive 64; keepalive_requests 100000000; }
   server {
     listen 127.0.0.1:${port};
     location / { proxy_pass http://backend; proxy_http_version 1.1; proxy_set_header Connection ""; }
   }`;
