import { LibraryEntity, type RowKey } from '@app/database';
import { hash } from 'node:crypto';
import { Column, PrimaryColumn } from 'typeorm';
import type { Acceptance, Hint, Receipt, Request } from './provider.js';

export const EFFECT_STATUSES = [
  /** Nothing has been sent, as far as the database knows. */
  'pending',
  /** Something may have been sent. */
  'unknown',
  /** The provider has taken it on, and will finish it later. */
  'accepted',
  /** It waits for an operator. */
  'review',
  'succeeded',
  'declined',
  /** It was cancelled, and the provider has not done it. */
  'aborted',
  /** An operator has settled the matter by hand. */
  'dismissed',
] as const;
export type EffectStatus = (typeof EFFECT_STATUSES)[number];

/** What a worker is to do. Only `perform` sends the request. */
export type Goal =
  | 'perform'
  /** Ask the provider what happened. */
  | 'check'
  /** Cancel what the provider has accepted. If it is too late for that, let it finish. */
  | 'withdraw'
  /** Prove that nothing was done, and then stop. What was done is undone. */
  | 'abort'
  /** Prove that nothing was done, and then perform it under a new key. */
  | 'renew';

export interface AttemptRecord {
  at: string;
  generation: number;
  /** The calls made, in order. */
  calls: string[];
  outcome: string;
  detail?: string | undefined;
}

/** What an operator decided about an effect in review, and why. */
export interface DecisionRecord {
  at: string;
  operationId: string;
  action: string;
  reason: string;
  receiptId?: string | null | undefined;
}

export type News = Pick<Hint, 'objectId' | 'succeeded'>;

/** One thing to be done once in another system. */
@LibraryEntity('external_effects')
export class Effect<Asked extends Request = Request, Own extends Receipt = Receipt> {
  /** Also the reference that the provider stores. */
  @PrimaryColumn('text') id!: string;
  @Column('text', { name: 'operation_id' }) operationId!: string;
  @Column('json', { name: 'request' }) request!: Asked;
  /** Whether it undoes another effect's receipt, or one of its surplus receipts. */
  @Column('text', { name: 'undoes', nullable: true }) undoes!: 'receipt' | 'surplus' | null;
  @Column('text', { name: 'status' }) status!: EffectStatus;
  @Column('text', { name: 'goal' }) goal!: Goal;
  /** The time of the operation that set the goal. */
  @Column('timestamptz', { name: 'steered_at', nullable: true }) goalSetAt!: Date | null;
  /** Which key is current. It rises each time that an operator approves a new one. */
  @Column('int', { name: 'generation' }) generation!: number;
  /** The start of the window in which the current key may be sent. */
  @Column('timestamptz', { name: 'authorised_at' }) authorisedAt!: Date;
  /** What the adapter has saved under the current key. */
  @Column('json', { name: 'state', nullable: true }) state!: unknown;
  /** Only for a provider without keys: the one request that is allowed may have been sent. */
  @Column('boolean', { name: 'sent' }) sent!: boolean;
  /** The current key can do nothing more, so a search will show all that it did. */
  @Column('boolean', { name: 'sealed' }) keySpent!: boolean;
  /** How long the effect waits between spending its key and that search. */
  @Column('int', { name: 'lag_ms' }) lagMs!: number;
  /** When a worker may next lease it. Null while there is nothing to do. */
  @Column('timestamptz', { name: 'due_at', nullable: true }) dueAt!: Date | null;
  /** Rises with each lease and each change. */
  @Column('int', { name: 'version' }) version!: number;
  /** Names the lease, until its attempt reports. It is random because a restore takes `version` back. */
  @Column('uuid', { name: 'fencing_token', nullable: true }) fencingToken!: string | null;
  /** Its last few attempts got no answer, so it waits behind all other effects. */
  @Column('boolean', { name: 'failing' }) failing!: boolean;
  /** The provider's objects that it has still to ask about. */
  @Column('json', { name: 'news' }) news!: News[];
  /** It is at rest, and is due only because of its news. */
  @Column('boolean', { name: 'only_news' }) onlyNews!: boolean;
  @Column('json', { name: 'accepted', nullable: true }) accepted!: Acceptance | null;
  @Column('json', { name: 'receipt', nullable: true }) receipt!: Own | null;
  /** What the provider did besides the receipt. Each is undone. */
  @Column('json', { name: 'surplus' }) surplus!: Own[];
  /** The IDs of receipts that failed after they had succeeded. */
  @Column('json', { name: 'reversed' }) reversed!: string[];
  /** The receipt that an operator wants adopted, if the provider has several. */
  @Column('text', { name: 'chosen_receipt_id', nullable: true }) chosenReceiptId!: string | null;
  @Column('json', { name: 'attempts' }) attempts!: AttemptRecord[];
  @Column('json', { name: 'decisions' }) decisions!: DecisionRecord[];
  @Column('text', { name: 'traceparent', nullable: true }) traceparent!: string | null;
}

/** Reads a row as an `Effect` in plain SQL. */
export const EFFECT_COLUMNS = `id, operation_id AS "operationId", request, status, goal,
  steered_at AS "goalSetAt", generation, authorised_at AS "authorisedAt", sealed AS "keySpent",
  lag_ms AS "lagMs", due_at AS "dueAt", version, fencing_token AS "fencingToken", failing, receipt,
  chosen_receipt_id AS "chosenReceiptId", attempts, traceparent, undoes, state, sent, news,
  only_news AS "onlyNews", accepted, surplus, reversed, decisions`;

/** An effect's kind in SQL, as its indexes have it. */
export const KIND = `split_part(id, ':', 1)`;

/** An effect whose row is locked, with the database's clock, which all replicas share. */
export type LockedEffect<Asked extends Request = Request> = Effect<Asked> & { now: Date };

/** Whether the effect has taken account of a success under this ID. */
export function knows({ receipt, surplus, reversed }: Effect, id: string): boolean {
  return receipt?.id === id || surplus.some((each) => each.id === id) || reversed.includes(id);
}

export function effectId(kind: string, operationId: string): string {
  return `${kind}:${operationId}`;
}

/** For the `locks` option of a handler that locks or undoes this effect. */
export function effectRow(kind: string, operationId: string): RowKey<Effect> {
  return [Effect, effectId(kind, operationId)];
}

/** The idempotency key. It comes from the operation alone, so a restored database gets it back. */
export function keyOf({ id, generation }: Pick<Effect, 'id' | 'generation'>): string {
  return hash('sha256', `${generation}:${id}`);
}
