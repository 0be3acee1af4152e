import { ProviderUnavailable } from '@app/effects';
import { messageOf, SECOND } from '@app/service';
import Stripe from 'stripe';

const { errors } = Stripe;

/** What a request that threw says about itself. */
export type Failure =
  /** Stripe did not look at it: the key is wrong, or there are too many requests. */
  | 'unread'
  /** Another request is using its idempotency key or its object. */
  | 'busy'
  /** Its idempotency key was used with other parameters. */
  | 'reused'
  /** Stripe understood it, and said no. */
  | 'refused'
  /** Its idempotency key holds a server error, and always will. */
  | 'stored'
  | 'unknown';

export function failureOf(error: unknown): Failure {
  if (!(error instanceof errors.StripeError)) return 'unknown';
  const { statusCode = 0, code, headers } = error;
  if (statusCode === 409 || code === 'lock_timeout') return 'busy';
  if (error instanceof errors.StripeRateLimitError) return 'unread';
  if (statusCode === 401 || statusCode === 403) return 'unread';
  if (error instanceof errors.StripeIdempotencyError) return 'reused';
  if (error instanceof errors.StripeInvalidRequestError) return 'refused';
  if (error.rawType === 'card_error') return 'refused';
  return headers?.['idempotent-replayed'] === 'true' ? 'stored' : 'unknown';
}

/** Stripe's own words, fit for a log or an order. They can quote what the request held. */
export function reasonOf(error: unknown): string {
  return messageOf(error)
    .replace(/^\[req_\w+\] /, '')
    .replace(/\w+_secret_\w+|\b[sr]k_[\w*]+/g, '[secret]');
}

/** The SDK's error holds the intent with its client secret, so it is not kept as the cause. */
export function unknownOutcome(error: unknown): never {
  const ids = error instanceof errors.StripeError ? [error.statusCode, error.requestId] : [];
  // The SDK has one message for every failure to connect. The cause from `fetch` tells them apart.
  const { detail } = error as { detail?: { cause?: { code?: string } } };
  const origin = [...ids, detail?.cause?.code].filter(Boolean).join(', ');
  throw new Error(origin ? `${reasonOf(error)} (${origin})` : reasonOf(error));
}

/** As `unknownOutcome`, where no request that can move money has been read yet. */
export function unavailableOrUnknown(error: unknown): never {
  if (failureOf(error) !== 'unread') unknownOutcome(error);
  throw new ProviderUnavailable(`Stripe refuses requests: ${reasonOf(error)}`, SECOND);
}
