import {
  EffectSettings,
  Provider,
  ProviderUnavailable,
  type Answer,
  type Call,
  type Contract,
  type EventPage,
  type Hint,
  type OffersCancel,
  type OffersClose,
  type OffersEventList,
  type OffersLookup,
  type OffersSearch,
  type OffersWebhooks,
  type Receipt,
} from '@app/effects';
import { httpUrl, settings, token } from '@app/service';
import { Injectable } from '@nestjs/common';
import type { IncomingHttpHeaders } from 'node:http';
import { Pool } from 'undici';
import { z } from 'zod';
import type { Transfer } from '../payments/transfer.js';
import { EventList, readSignedEvent } from './events.js';
import { classify, Movement, retryAfterMs, toReceipt, type Reply } from './replies.js';

class ProviderSettings extends settings({
  PROVIDER_URL: httpUrl,
  PROVIDER_TOKEN: token(),
}) {}

const ContractBody = z.object({
  keyRetentionMs: z.number().min(0),
  lookupLagMs: z.number().min(0),
});
const StoredBody = z.object({ status: z.int(), body: z.unknown() });
const SearchBody = z.object({ items: z.array(Movement) });

/** The adapter for apps/provider. A real provider takes one class like this. */
@Injectable()
export class MockProvider
  extends Provider<Transfer>
  implements
    OffersLookup<Transfer>,
    OffersClose<Transfer>,
    OffersSearch<Transfer>,
    OffersCancel<Transfer>,
    OffersWebhooks<Transfer>,
    OffersEventList<Transfer>
{
  override readonly name = 'mock';
  private readonly config = new ProviderSettings();
  private readonly url = new URL(`${this.config.PROVIDER_URL}/v1`);
  private readonly pool = new Pool(this.url.origin);

  constructor(private readonly limits: EffectSettings) {
    super();
  }

  async contract(): Promise<Contract> {
    return expect(ContractBody, await this.call('GET', '/contract'));
  }

  async send(call: Call<Transfer>): Promise<Answer> {
    const { request, reference: tag } = call;
    const { amount, currency, paymentMethod, orderId: reference } = request;
    const body =
      request.kind === 'charge'
        ? { amount, currency, paymentMethod, reference, tag }
        : { chargeId: request.chargeId, reference, tag };
    return classify(await this.call('POST', `/${request.kind}s`, call, body), request, 'fresh');
  }

  async lookup(call: Call<Transfer>): Promise<Answer | undefined> {
    const reply = await this.call('GET', `/operations/${call.key}`, call);
    return reply.status === 404
      ? undefined
      : classify(expect(StoredBody, reply), call.request, 'stored');
  }

  async close(call: Call<Transfer>): Promise<Answer> {
    const reply = await this.call('POST', `/operations/${call.key}/close`, call);
    return reply.status === 409
      ? { kind: 'running' }
      : classify(expect(StoredBody, reply), call.request, 'stored');
  }

  async search(call: Call<Transfer>): Promise<Receipt[]> {
    const { kind, orderId } = call.request;
    const reply = await this.call(
      'GET',
      `/${kind}s?reference=${encodeURIComponent(orderId)}`,
      call,
    );
    return expect(SearchBody, reply).items.map((movement) => toReceipt(movement, call.request));
  }

  async retrieve(call: Call<Transfer>, id: string): Promise<Answer> {
    const reply = await this.call('GET', `/movements/${encodeURIComponent(id)}`, call);
    return classify(reply, call.request, 'fresh');
  }

  async cancel(call: Call<Transfer>, id: string): Promise<Answer> {
    const reply = await this.call('POST', `/movements/${encodeURIComponent(id)}/cancel`, call);
    return classify(reply, call.request, 'fresh');
  }

  readWebhook(rawBody: Buffer, headers: IncomingHttpHeaders): Hint[] {
    return readSignedEvent(rawBody, headers['mock-signature'], this.config.PROVIDER_TOKEN);
  }

  async listEvents(after: string | undefined): Promise<EventPage> {
    const page = expect(
      EventList,
      await this.call('GET', after ? `/events?after=${after}` : '/events'),
    );
    return { ...page, cursor: page.cursor ?? after };
  }

  private async call(
    method: 'GET' | 'POST',
    path: string,
    call?: Call,
    payload?: object,
  ): Promise<Reply> {
    // Unlike `AbortSignal.timeout`, it leaves nothing behind for the garbage collector to track.
    const timeout = new AbortController();
    using _timer = setTimeout(
      () => timeout.abort(new Error('The provider has not answered in time')),
      this.limits.PROVIDER_TIMEOUT_MS,
    );
    const reply = await this.pool.request({
      method,
      path: this.url.pathname + path,
      signal: timeout.signal,
      headers: {
        authorization: `Bearer ${this.config.PROVIDER_TOKEN}`,
        'content-type': payload && 'application/json',
        'idempotency-key': payload && call?.key,
        traceparent: call?.traceparent,
      },
      body: payload && JSON.stringify(payload),
    });
    const status = reply.statusCode;
    const body = await reply.body.json().catch(() => undefined);
    if (status === 401 || status === 403 || status === 429) {
      const wait = retryAfterMs(reply.headers['retry-after']);
      throw new ProviderUnavailable(`The provider answered ${status}`, wait);
    }
    return { status, body };
  }
}

function expect<Body>(schema: z.ZodType<Body>, { status, body }: Reply): Body {
  if (status !== 200) throw new Error(`The provider answered ${status}`);
  return schema.parse(body);
}
