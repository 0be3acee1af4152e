import { createHmac } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import type { Behaviour } from './behaviour.js';
import { missing, newId, view, type Event, type Intent, type Refund } from './objects.js';

const KEPT_MS = 30 * 24 * 3_600_000;
/** As in a sandbox, a webhook is tried three times. */
const RETRY_DELAYS_MS = [0, 1000, 4000];
const LATE_MS = 1500;

export function sign(body: string, secret: string, time = Date.now()): string {
  const seconds = Math.floor(time / 1000);
  const digest = createHmac('sha256', secret).update(`${seconds}.${body}`).digest('hex');
  return `t=${seconds},v1=${digest}`;
}

/** Records each change as an event, and sends it to the webhook endpoint, if there is one. */
export class Events {
  readonly secret = newId('whsec');
  endpoint: string | undefined;
  /** While it is set, events are recorded and their webhooks are lost. */
  silent = false;
  private readonly log: { event: Event; listedAt: number }[] = [];

  constructor(
    private readonly behaviour: Behaviour,
    private readonly closed: AbortSignal,
  ) {}

  add(type: string, object: Intent | Refund): void {
    const now = this.behaviour.now();
    const [id, created] = [newId('evt'), Math.floor(now / 1000)];
    const event: Event = { id, object: 'event', type, created, data: { object: view(object) } };
    this.log.push({ event, listedAt: now + this.behaviour.settings.eventLagMs });

    const fault = this.silent ? 'webhookLost' : this.behaviour.webhookFault();
    if (fault === 'webhookLost') return;
    if (fault !== 'webhookLate') void this.deliver(event);
    if (fault) void this.deliver(event, LATE_MS);
  }

  /** Newest first. */
  list(types: string[] | undefined, since: number, after: string | undefined): Event[] {
    const now = this.behaviour.now();
    const kept = this.log.filter(({ event }) => event.created * 1000 > now - KEPT_MS);
    const end = after ? kept.findLastIndex(({ event }) => event.id === after) : kept.length;
    if (end < 0) missing('event', after!, 400);
    return kept
      .slice(0, end)
      .filter(({ event, listedAt }) => listedAt <= now && event.created >= since)
      .map(({ event }) => event)
      .filter(({ type }) => types?.includes(type) ?? true)
      .reverse();
  }

  /** Sends all of an order's events again, newest first. */
  async resend(order: string): Promise<number> {
    const own = this.log.filter(({ event }) => event.data.object.metadata.order_id === order);
    for (const { event } of own.reverse()) await this.deliver(event);
    return own.length;
  }

  private async deliver(event: Event, delayMs = 0): Promise<void> {
    const body = JSON.stringify(event, null, 2);
    for (const retryMs of RETRY_DELAYS_MS) {
      if (!this.endpoint || this.closed.aborted) return;
      try {
        await sleep(delayMs + retryMs, undefined, { ref: false });
        const reply = await request(this.endpoint, {
          method: 'POST',
          headers: {
            'content-type': 'application/json; charset=utf-8',
            'stripe-signature': sign(body, this.secret),
          },
          body,
          headersTimeout: 10_000,
        });
        await reply.body.dump();
        if (reply.statusCode < 300) return;
      } catch {
        // The endpoint is down, which is a reason to try again.
      }
    }
  }
}
