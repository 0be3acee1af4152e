// What the other contenders share. It is no part of any of them: each would have its own copy.

export function variable(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set`);
  return value;
}

/** In place of billing's work: write one ledger entry in the cheapest way, or run plain-handler.ts. */
export type Handler = 'row' | 'plain';
export const HANDLER = process.env.HANDLER as Handler | undefined;

export interface OrderPlaced {
  orderId: string;
  customerId: string;
  amount: number;
  currency: string;
  paymentMethod: string;
}

export type Outcome = 'succeeded' | 'declined';

export const CHARGES_URL = `${process.env.PROVIDER_URL}/v1/charges`;

export function chargeRequest(
  operationId: string,
  { amount, currency, paymentMethod, orderId }: OrderPlaced,
): { method: 'POST'; headers: Record<string, string>; body: string } {
  return {
    method: 'POST',
    headers: {
      authorization: `Bearer ${variable('PROVIDER_TOKEN')}`,
      'content-type': 'application/json',
      'idempotency-key': operationId,
    },
    body: JSON.stringify({ amount, currency, paymentMethod, reference: orderId }),
  };
}

/** Any other reply throws, so that the message is tried again under the same key. */
export function outcomeOf(status: number): Outcome {
  if (status === 201) return 'succeeded';
  if (status === 402) return 'declined';
  throw new Error(`The provider answered ${status}`);
}
