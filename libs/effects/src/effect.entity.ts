import { LibraryEntity } from '@app/database';
import { hash } from 'node:crypto';
import { Column, PrimaryColumn } from 'typeorm';
import type { Receipt, Request } from './provider.js';

export type EffectStatus =
  /** Nothing has been sent, as far as the database knows. */
  | 'pending'
  /** Something may have been sent. */
  | 'unknown'
  /** It waits for an operator. */
  | 'review'
  | 'succeeded'
  | 'declined'
  /** It was cancelled, and the provider has not done it. */
  | 'aborted'
  /** An operator has settled the matter by hand. */
  | 'dismissed';

/** What a worker is to do. Only `perform` sends the request. */
export type Goal =
  | 'perform'
  /** Ask the provider what happened. */
  | 'check'
  /** Prove that nothing was done, and then stop. */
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

/** One thing to be done once in another system. */
@LibraryEntity('external_effects')
export class Effect<Asked extends Request = Request> {
  @PrimaryColumn('text') id!: string;
  @Column('text', { name: 'operation_id' }) operationId!: string;
  @Column('json', { name: 'request' }) request!: Asked;
  @Column('text', { name: 'status' }) status!: EffectStatus;
  @Column('text', { name: 'goal' }) goal!: Goal;
  /** The time of the operation that set the goal. */
  @Column('timestamptz', { name: 'steered_at', nullable: true }) goalSetAt!: Date | null;
  /** Which key is current. It rises each time that an operator approves a new one. */
  @Column('int', { name: 'generation' }) generation!: number;
  /** The start of the window in which the current key may be sent. */
  @Column('timestamptz', { name: 'authorised_at' }) authorisedAt!: Date;
  /** The current key can do nothing more, so a search will show all that it did. */
  @Column('boolean', { name: 'sealed' }) keySpent!: boolean;
  /** How long the effect waits between spending its key and that search. */
  @Column('int', { name: 'lag_ms' }) lagMs!: number;
  /** When a worker may next lease it. Null while there is nothing to do. */
  @Column('timestamptz', { name: 'due_at', nullable: true }) dueAt!: Date | null;
  /** Rises with each lease and each change. */
  @Column('int', { name: 'version' }) version!: number;
  /** Names the latest lease. It is random because a restore takes `version` back. */
  @Column('uuid', { name: 'fencing_token', nullable: true }) fencingToken!: string | null;
  /** Its last few attempts got no answer, so it waits behind all other effects. */
  @Column('boolean', { name: 'failing' }) failing!: boolean;
  @Column('json', { name: 'receipt', nullable: true }) receipt!: Receipt | null;
  /** The receipt that an operator wants adopted, if the provider has several. */
  @Column('text', { name: 'chosen_receipt_id', nullable: true }) chosenReceiptId!: string | null;
  @Column('json', { name: 'attempts' }) attempts!: AttemptRecord[];
  @Column('text', { name: 'traceparent', nullable: true }) traceparent!: string | null;
}

/** Reads a row as an `Effect` in plain SQL. */
export const EFFECT_COLUMNS = `id, operation_id AS "operationId", request, status, goal,
  steered_at AS "goalSetAt", generation, authorised_at AS "authorisedAt", sealed AS "keySpent",
  lag_ms AS "lagMs", due_at AS "dueAt", version, fencing_token AS "fencingToken", failing, receipt,
  chosen_receipt_id AS "chosenReceiptId", attempts, traceparent`;

export function effectId(kind: string, operationId: string): string {
  return `${kind}:${operationId}`;
}

/** The idempotency key. It comes from the operation alone, so a restored database gets it back. */
export function keyOf({ id, generation }: Pick<Effect, 'id' | 'generation'>): string {
  return hash('sha256', `${generation}:${id}`);
}
