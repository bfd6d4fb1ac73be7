// The stack's processes, as /proc shows them.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { freeze } from '../e2e/support/freeze.js';

export const replicasOf = (service) => [`${service}-1`, `${service}-2`];

export const descriptorsOf = (pid) => readdirSync(`/proc/${pid}/fd`);

const childrenOf = (pid) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);

/** Heap and stacks. Unlike PSS, it does not move with what other processes map. */
export const anonymousKiB = (pid) =>
  Number(/RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);

function targetOf(pid, descriptor) {
  try {
    return readlinkSync(`/proc/${pid}/fd/${descriptor}`);
  } catch {
    return undefined; // It has just been closed.
  }
}

/** The replica of a service that has a connection from this local port, if any has. */
export function replicaUsing(stack, service, port) {
  const sockets = readFileSync('/proc/net/tcp', 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, local]) => parseInt(local?.split(':')[1], 16) === port)
    .map((fields) => `socket:[${fields[9]}]`);
  return replicasOf(service).find((replica) => {
    const pid = stack.pid(replica);
    return descriptorsOf(pid).some((descriptor) => sockets.includes(targetOf(pid, descriptor)));
  });
}

const frozen = [];

function signal(pid, name) {
  try {
    process.kill(pid, name);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

/** Postgres has a process for each connection. Stopping the first keeps it from making more. */
export async function freezeFamily(pid) {
  frozen.push(pid);
  await freeze(pid);
  const children = childrenOf(pid);
  frozen.push(...children);
  await Promise.all(children.map(freeze));
}

export const thawFamily = () => frozen.splice(0).forEach((member) => signal(member, 'SIGCONT'));

// Before the stack is taken down, which would wait for them.
process.prependListener('exit', thawFamily);
