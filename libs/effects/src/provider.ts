import type { IncomingHttpHeaders } from 'node:http';

/** What is asked of a provider. It is stored with the effect, and every attempt sends it unchanged. */
export interface Request {
  readonly kind: string;
}

export interface Call<Asked extends Request = Request, State = unknown> {
  /** The idempotency key: 64 hexadecimal digits. An operator's approval brings a new one. */
  readonly key: string;
  /** Names this effect alone, under any key. Have the provider store it with what it makes. */
  readonly reference: string;
  readonly request: Asked;
  /** What the adapter last saved under this key. A restore can take it back. */
  readonly state: State | undefined;
  /** Commits JSON for later calls under this key. It throws if another worker has taken over. */
  save(state: State): Promise<void>;
  readonly traceparent?: string | undefined;
}

/** The provider's record of something that it has done. An adapter may add fields of its own. */
export interface Receipt {
  readonly id: string;
  /** RFC 3339, by the provider's clock. */
  readonly createdAt: string;
  /** Whether it is what was asked for: for money, the same amount and currency. */
  readonly matches: boolean;
  /** The `Call.reference` that it was made for, if the provider has stored one. */
  readonly reference?: string | undefined;
  /** It is about something else, as the refund of another charge is. */
  readonly unrelated?: boolean | undefined;
  /** Only from a search: it has been accepted, and is not final. */
  readonly pending?: boolean | undefined;
  /** Another request has undone it since, as a refund undoes a charge. */
  readonly undone?: boolean | undefined;
}

/** The provider has taken the request on, and will finish it later. */
export interface Acceptance {
  readonly id: string;
  /** JSON for the observer, such as what the customer must do next. It is never logged. */
  readonly data?: unknown;
}

/** How things stand now, which may differ from the reply that the provider stored under the key. */
export type Answer<Own extends Receipt = Receipt> =
  | { kind: 'succeeded'; receipt: Own }
  | ({ kind: 'accepted' } & Acceptance)
  /** It has failed or will not be done, and the provider is certain of that. */
  | { kind: 'declined'; detail: string }
  /** The request is malformed, or its key was used for another request. */
  | { kind: 'rejected'; detail: string }
  /**
   * The key can do nothing more: it is closed, or holds an error. It may have had its effect,
   * unless it is `unused`. Then there is no need to wait for a search to catch up.
   */
  | { kind: 'spent'; detail: string; unused?: boolean }
  /** A request under this key is still running. */
  | { kind: 'running' };

export interface Contract {
  /** How long the provider remembers an idempotency key. Leave it out if it has none. */
  keyRetentionMs?: number;
  /** How long after an effect `search` may still miss it. */
  lookupLagMs: number;
  /** Where a key cannot be closed: how late a request may still land. Five minutes by default. */
  inFlightMs?: number;
}

/** An event at the provider. It is a reason to ask, and is never taken for the outcome. */
export interface Hint {
  readonly eventId: string;
  /** The `Call.reference` of its object. Without one, it can only be about a stored receipt. */
  readonly reference?: string | undefined;
  readonly objectId: string;
  /** Whether it reports a success. One that is known already needs no call. */
  readonly succeeded: boolean;
}

/** The provider did not look at the request, as with a 401 or a 429. Its calls are paused. */
export class ProviderUnavailable extends Error {
  constructor(
    message: string,
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }
}

/**
 * The one class to write for a provider. It also implements each `Offers…` interface that the
 * provider can honour. A method that is unsure throws: any error means "outcome unknown". Each
 * method must give up within `PROVIDER_TIMEOUT_MS`.
 */
export abstract class Provider<Asked extends Request = Request, Own extends Receipt = Receipt> {
  /** Names its webhook route and its stored cursor. */
  readonly name: string = this.constructor.name;
  /** The kinds of request that it takes. One provider may leave them out, and takes the rest. */
  readonly kinds?: readonly Asked['kind'][];

  abstract contract(): Promise<Contract>;
  abstract send(call: Call<Asked>): Promise<Answer<Own>>;
}

export interface OffersLookup<Asked extends Request = Request> {
  /** What the key has done, or undefined if the provider knows of nothing. */
  lookup(call: Call<Asked>): Promise<Answer | undefined>;
}

export interface OffersClose<Asked extends Request = Request> {
  /** Returns what the key has done, or else bars it, so that no late request can use it. */
  close(call: Call<Asked>): Promise<Answer>;
}

export interface OffersSearch<Asked extends Request = Request> {
  /** Everything that is done or pending for the request, under any key, expired keys included. */
  search(call: Call<Asked>): Promise<Receipt[]>;
}

export interface OffersRetrieve<Asked extends Request = Request> {
  /** Reads one object by the provider's ID for it, with no lag. */
  retrieve(call: Call<Asked>, id: string): Promise<Answer>;
}

export interface OffersCancel<Asked extends Request = Request> {
  /** Stops what was accepted, and answers `declined`. If it is too late, says how things stand. */
  cancel(call: Call<Asked>, id: string): Promise<Answer>;
}

export interface OffersWebhooks<Asked extends Request = Request> extends OffersRetrieve<Asked> {
  /** Checks the signature and its time, and throws if either is wrong. */
  readWebhook(rawBody: Buffer, headers: IncomingHttpHeaders): Hint[];
}

export interface OffersEventList<Asked extends Request = Request> extends OffersRetrieve<Asked> {
  /** One page of the events after a cursor, with the cursor for the next call. */
  listEvents(cursor: string | undefined): Promise<EventPage>;
}

export interface EventPage {
  hints: Hint[];
  cursor: string | undefined;
  hasMore: boolean;
}

/** A provider as the library sees it. */
export type Adapter<Asked extends Request = Request> = Provider<Asked> &
  Partial<
    OffersLookup<Asked> &
      OffersClose<Asked> &
      OffersSearch<Asked> &
      OffersCancel<Asked> &
      OffersWebhooks<Asked> &
      OffersEventList<Asked>
  >;
