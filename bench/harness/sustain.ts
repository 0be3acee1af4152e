import { setTimeout as sleep } from 'node:timers/promises';
import { audit } from './audit.js';
import type { Deployment } from './deployment.js';
import type { Client } from './http.js';
import { now } from './lab.js';
import { CONNECTIONS, measure, repeat, warmUp, type Window } from './load.js';
import { allEnded, countOpen, place } from './orders.js';

const POLL_MS = 100;
/** Enough work in flight to keep every stage of any contender busy. */
const BACKLOG = { seconds: 1.5, atLeast: 500 };
/** For orders that wait on the way: a retry for its back-off, a cancellation for the lookup lag. */
export const LONG_BACKLOG_SECONDS = 3;
/** The number of looks over which the rate is judged. */
const RECENT = 25;
/** Orders are placed at most this much faster than they end, or they would travel as one wave. */
const HEADROOM = 2;

/**
 * Orders a second, from POST to their end. Orders are placed only as others end, so that the
 * backlog stays at so many seconds of the contender's own work.
 */
export async function sustain(
  deployment: Deployment,
  order: (client: Client) => Promise<unknown> = (client) => place(deployment, client),
  backlogSeconds = BACKLOG.seconds,
): Promise<Window[]> {
  const { lab, accepted } = deployment;
  const client = deployment.client(CONNECTIONS);
  await order(client);
  await allEnded(deployment);

  const looks = [{ at: now(), ended: accepted.length }];
  const senders = new Set<Promise<void>>();
  let [started, allowed] = [accepted.length, 0];
  let failure: unknown;

  async function send(): Promise<void> {
    while (started < allowed) {
      started++;
      await order(client);
    }
  }

  async function look(): Promise<number> {
    if (failure) throw failure;
    const ended = accepted.length - (await countOpen(deployment));
    const [then, at] = [looks.at(-RECENT) ?? looks[0]!, now()];
    looks.push({ at, ended });
    const perSecond = ((ended - then.ended) * 1000) / (at - then.at);
    const backlog = Math.max(BACKLOG.atLeast, perSecond * backlogSeconds);
    const atOneLook = Math.max(CONNECTIONS, (perSecond * HEADROOM * POLL_MS) / 1000);
    allowed = Math.min(ended + backlog, started + atOneLook);
    while (senders.size < CONNECTIONS && started < allowed) {
      const sender = send()
        .catch((error: unknown) => void (failure = error))
        .finally(() => senders.delete(sender));
      senders.add(sender);
    }
    return ended;
  }

  async function run(ms: number): Promise<number> {
    const first = await look();
    for (const end = now() + ms; now() < end;) await sleep(POLL_MS).then(look);
    return looks.at(-1)!.ended - first;
  }

  await warmUp(lab, run);
  const ms = lab.options.seconds * 1000;
  const windows = await repeat(lab, () => measure(deployment, () => run(ms)));

  allowed = 0;
  await Promise.all(senders);
  if (failure) throw failure;
  await deployment.control();
  await audit(deployment);
  return windows;
}
