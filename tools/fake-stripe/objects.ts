import { randomBytes } from 'node:crypto';

// The fields of Stripe's objects that a client of PaymentIntents and refunds reads.

export interface Base {
  id: string;
  /** In seconds. */
  created: number;
}

export interface Charge extends Base {
  object: 'charge';
  status: 'succeeded' | 'pending' | 'failed';
  refunded: boolean;
  failure_message: string | null;
}

export interface Intent extends Base {
  object: 'payment_intent';
  amount: number;
  currency: string;
  status:
    | 'requires_payment_method'
    | 'requires_confirmation'
    | 'requires_action'
    | 'processing'
    | 'succeeded'
    | 'canceled';
  client_secret: string;
  customer: string | null;
  payment_method: string | null;
  automatic_payment_methods: { allow_redirects: string };
  metadata: Record<string, string>;
  next_action: object | null;
  last_payment_error: { type: string; code: string; message: string } | null;
  cancellation_reason: string | null;
  latest_charge: Charge | null;
}

export interface Refund extends Base {
  object: 'refund';
  amount: number;
  currency: string;
  status: 'pending' | 'succeeded' | 'failed';
  payment_intent: string;
  metadata: Record<string, string>;
  failure_reason?: string;
}

export interface Event extends Base {
  object: 'event';
  type: string;
  data: { object: { metadata: Record<string, string> } };
}

export function newId(prefix: string): string {
  return `${prefix}_${randomBytes(12).toString('hex')}`;
}

/** A copy of an object as it is now. Its charge is an ID, unless the client has expanded it. */
export function view(object: Intent | Refund, expand?: object): Event['data']['object'] {
  const copy = structuredClone(object);
  if (copy.object === 'refund' || Object.values(expand ?? {}).includes('latest_charge'))
    return copy;
  return Object.assign(copy, { latest_charge: copy.latest_charge?.id ?? null });
}

/** A reply with an error. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    private readonly fields: object = {},
  ) {
    super(message);
  }

  get body(): object {
    const type = this.status >= 500 ? 'api_error' : 'invalid_request_error';
    return { error: { type, message: this.message, ...this.fields } };
  }
}

export function missing(what: string, id: string, status = 404): never {
  throw new Refusal(status, `No such ${what}: '${id}'`, { code: 'resource_missing' });
}
