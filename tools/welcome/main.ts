import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { welcome } from './text.js';

// The last container of `docker compose up`. It prints the welcome once an order can be paid, and
// then turns healthy. It stays up, since `up --wait` fails on a container that has exited.

const { env } = process;
const POLL_MS = 500;
/** About every half minute, it says what it is waiting for. */
const POLLS_PER_NOTE = 60;

/** `APP_ORDERS` holds the address of orders inside the network, and then the one outside. */
const apps = Object.entries(env).flatMap(([variable, addresses = '']) => {
  const name = /^APP_(.+)/.exec(variable)?.[1]?.toLowerCase().replaceAll('_', '-');
  const [inside, url] = addresses.split(' ');
  return name && inside && url ? { name, inside, url } : [];
});

/** Why an app cannot move work yet, if it cannot. */
async function troubleOf({ name, inside }: (typeof apps)[number]): Promise<string[]> {
  try {
    const reply = await fetch(`${inside}/health/pipeline`, { signal: AbortSignal.timeout(5000) });
    const { error } = (await reply.json()) as { error?: object };
    return reply.ok ? [] : [`${name}: ${JSON.stringify(error)}`];
  } catch {
    return [`${name}, which does not answer. See: docker compose logs ${name}`];
  }
}

for (let poll = 1; ; poll++) {
  const troubles = (await Promise.all(apps.map(troubleOf))).flat();
  if (troubles.length === 0) break;
  if (poll % POLLS_PER_NOTE === 0) for (const each of troubles) console.log(`Waiting for ${each}`);
  await sleep(POLL_MS);
}
console.log(welcome('Ready.', apps, env));
createServer((_, reply) => reply.end()).listen(Number(env.PORT), '127.0.0.1');
