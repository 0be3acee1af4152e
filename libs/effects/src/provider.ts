/** What is asked of a provider. It is stored with the effect, and every attempt sends it unchanged. */
export interface Request {
  readonly kind: string;
}

export interface Call<Asked extends Request = Request> {
  /** The idempotency key: 64 hexadecimal digits. */
  readonly key: string;
  readonly request: Asked;
  readonly traceparent?: string | undefined;
}

/** The provider's record of something that it has done. */
export interface Receipt {
  readonly id: string;
  /** RFC 3339, by the provider's clock. */
  readonly createdAt: string;
  /** Whether it is what was asked for: for money, the same amount and currency. */
  readonly matches: boolean;
  /** It only shares the reference, as the refund of another charge does. A search ignores it. */
  readonly unrelated?: boolean;
}

export type Answer =
  | { kind: 'succeeded'; receipt: Receipt }
  /** It will not be done, and the provider is certain of that. */
  | { kind: 'declined'; detail: string }
  /** The request is malformed, or its key was used for another request. */
  | { kind: 'rejected'; detail: string }
  /** The key can do nothing more: it is closed, or holds an error. It may have had its effect. */
  | { kind: 'spent'; detail: string }
  /** A request under this key is still running. */
  | { kind: 'running' };

export interface Contract {
  /** How long the provider remembers an idempotency key. */
  keyRetentionMs: number;
  /** How long after an effect `search` may still miss it. */
  lookupLagMs: number;
}

/** The provider did not look at the request, as with a 401 or a 429. All calls are paused. */
export class ProviderUnavailable extends Error {
  constructor(
    message: string,
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }
}

/**
 * The one class to write for a real provider. A method that is unsure throws: any error means
 * "outcome unknown". Each call must give up within `PROVIDER_TIMEOUT_MS`.
 */
export abstract class Provider<Asked extends Request = Request> {
  abstract contract(): Promise<Contract>;
  abstract send(call: Call<Asked>): Promise<Answer>;
  /** The answer stored under a key, or undefined if the provider knows of none. */
  abstract lookup(call: Call<Asked>): Promise<Answer | undefined>;
  /** Returns the stored answer, or else bars the key, so that no late request can use it. */
  abstract close(call: Call<Asked>): Promise<Answer>;
  /** Everything done for the request's reference, under any key, expired keys included. */
  abstract search(call: Call<Asked>): Promise<Receipt[]>;
}
