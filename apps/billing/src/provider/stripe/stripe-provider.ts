import {
  EffectSettings,
  Provider,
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
import { DAY, HOUR } from '@app/service';
import { Injectable } from '@nestjs/common';
import type { IncomingHttpHeaders } from 'node:http';
import Stripe from 'stripe';
import type { Transfer } from '../../payments/transfer.js';
import { Charge } from './charge.js';
import { failureOf, reasonOf, unavailableOrUnknown } from './errors.js';
import { hintsOf, listEvents } from './events.js';
import { Refund } from './refund.js';
import { Session } from './session.js';
import { StripeSettings } from './stripe.settings.js';

/** The adapter for Stripe. `Charge` and `Refund` hold the steps. */
@Injectable()
export class StripeProvider
  extends Provider<Transfer>
  implements
    OffersLookup<Transfer>,
    OffersClose<Transfer>,
    OffersSearch<Transfer>,
    OffersCancel<Transfer>,
    OffersWebhooks<Transfer>,
    OffersEventList<Transfer>
{
  override readonly name = 'stripe';
  private readonly config = new StripeSettings();
  private readonly stripe = connect(this.config);

  constructor(private readonly limits: EffectSettings) {
    super();
  }

  /** A search normally lags by less than a minute, and by up to an hour in an outage. */
  async contract(): Promise<Contract> {
    return { keyRetentionMs: DAY, lookupLagMs: HOUR };
  }

  send(call: Call<Transfer>): Promise<Answer> {
    return this.steps(call).send().catch(answerOrThrow);
  }

  lookup(call: Call<Transfer>): Promise<Answer | undefined> {
    return this.steps(call).lookup().catch(answerOrThrow);
  }

  close(call: Call<Transfer>): Promise<Answer> {
    return this.steps(call).close().catch(answerOrThrow);
  }

  retrieve(call: Call<Transfer>, id: string): Promise<Answer> {
    return this.steps(call).retrieve(id).catch(answerOrThrow);
  }

  cancel(call: Call<Transfer>, id: string): Promise<Answer> {
    return this.steps(call).cancel(id).catch(answerOrThrow);
  }

  search(call: Call<Transfer>): Promise<Receipt[]> {
    return this.steps(call).search().catch(unavailableOrUnknown);
  }

  listEvents(cursor: string | undefined): Promise<EventPage> {
    return listEvents(this.session(), cursor).catch(unavailableOrUnknown);
  }

  readWebhook(rawBody: Buffer, headers: IncomingHttpHeaders): Hint[] {
    const [signature = '', secret] = [
      headers['stripe-signature'],
      this.config.STRIPE_WEBHOOK_SECRET,
    ];
    try {
      return hintsOf(this.stripe.webhooks.constructEvent(rawBody, signature, secret));
    } catch {
      // The SDK's error holds the body, and so a client secret.
      throw new Error('Expected a snapshot event with a valid and recent Stripe-Signature');
    }
  }

  private steps(call: Call<Transfer>): Charge | Refund {
    const { request } = call;
    return request.kind === 'charge'
      ? new Charge(this.session(), call)
      : new Refund(this.session(), call, request.chargeId);
  }

  private session(): Session {
    return new Session(this.stripe, this.limits.PROVIDER_TIMEOUT_MS);
  }
}

function connect({ STRIPE_SECRET_KEY, STRIPE_URL }: StripeSettings): Stripe {
  const url = new URL(STRIPE_URL);
  const isPlain = url.protocol === 'http:';
  return new Stripe(STRIPE_SECRET_KEY, {
    protocol: isPlain ? 'http' : 'https',
    host: url.hostname,
    port: url.port || (isPlain ? 80 : 443),
    // With the default client, the timeout counts only silence, and a reset request is sent again.
    httpClient: Stripe.createFetchHttpClient(),
    maxNetworkRetries: 0,
    telemetry: false,
  });
}

/** A refusal that gets this far is about an ID that Stripe does not know. A person must look. */
function answerOrThrow(error: unknown): Answer {
  const failure = failureOf(error);
  if (failure === 'busy') return { kind: 'running' };
  if (failure === 'refused') return { kind: 'rejected', detail: reasonOf(error) };
  return unavailableOrUnknown(error);
}
