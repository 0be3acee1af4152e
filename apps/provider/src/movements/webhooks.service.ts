import { backoffMs, httpUrl, SECOND, settings, token } from '@app/service';
import { Injectable, Logger } from '@nestjs/common';
import { createHmac } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ProviderEvent } from '../api/entities.js';

/** For about half a minute, and only in memory. After that, a client needs the list of events. */
const TRIES = 8;

class WebhookSettings extends settings({
  WEBHOOK_URL: httpUrl.optional(),
  PROVIDER_TOKEN: token(),
}) {}

/** Posts events to the client, signed with its token. */
@Injectable()
export class WebhooksService {
  private readonly config = new WebhookSettings();

  async send(event: ProviderEvent): Promise<void> {
    if (!this.config.WEBHOOK_URL) return;
    for (let tries = 1; tries <= TRIES; tries++) {
      if (await this.deliver(event)) return;
      await sleep(backoffMs(tries, 10 * SECOND), undefined, { ref: false });
    }
    Logger.warn('A webhook was not acknowledged', { eventId: event.id }, 'Webhooks');
  }

  /** Tries once, and says whether the client has acknowledged it. */
  async deliver(event: ProviderEvent): Promise<boolean> {
    const { WEBHOOK_URL, PROVIDER_TOKEN } = this.config;
    if (!WEBHOOK_URL) return false;
    const [body, seconds] = [JSON.stringify(event), Math.floor(Date.now() / SECOND)];
    const signature = createHmac('sha256', PROVIDER_TOKEN)
      .update(`${seconds}.${body}`)
      .digest('hex');
    try {
      const reply = await fetch(WEBHOOK_URL, {
        method: 'POST',
        headers: {
          'content-type': 'application/json',
          'mock-signature': `t=${seconds},v1=${signature}`,
        },
        body,
        signal: AbortSignal.timeout(5 * SECOND),
      });
      await reply.arrayBuffer();
      return reply.ok;
    } catch {
      return false;
    }
  }
}
