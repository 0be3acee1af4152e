import { hash } from 'node:crypto';
import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { Receipt, Request } from './provider.js';

/**
 * `pending`: nothing has been sent, as far as is known. `unknown`: something may have been.
 * `review`: it waits for an operator. `aborted`: proven not done, and it never will be.
 */
export type Status = 'pending' | 'unknown' | 'review' | 'succeeded' | 'declined' | 'aborted';

/** To `abort`, and to `renew` under a new key, both need proof that the old key did nothing. */
export type Goal = 'perform' | 'abort' | 'renew';

export interface AttemptRecord {
  at: string;
  generation: number;
  /** The calls made, in order. */
  calls: string[];
  outcome: string;
  detail?: string | undefined;
}

/** One thing to be done once in another system. */
@Entity('external_effects', { synchronize: false })
export class Effect<Asked extends Request = Request> {
  @PrimaryColumn('text') id!: string;
  @Column('text') operationId!: string;
  @Column('json') request!: Asked;
  @Column('text') status!: Status;
  @Column('text') goal!: Goal;
  /** When the operation that set the goal was authorised. */
  @Column('timestamptz', { nullable: true }) steeredAt!: Date | null;
  @Column('int') generation!: number;
  /** The start of the window in which the current key may be sent. */
  @Column('timestamptz') authorisedAt!: Date;
  /** The key can do nothing more, and the effect is not due until the lookup lag has passed. */
  @Column('boolean') sealed!: boolean;
  /** The lookup lag that was waited out when it was last sealed. */
  @Column('int') lagMs!: number;
  /** When a worker may next take it. A lease pushes it ahead. Null while there is nothing to do. */
  @Column('timestamptz', { nullable: true }) dueAt!: Date | null;
  /** Rises with each lease and change, so that a worker can tell that it has been overtaken. */
  @Column('int') version!: number;
  @Column('json', { nullable: true }) receipt!: Receipt | null;
  @Column('json') attempts!: AttemptRecord[];
  @Column('text', { nullable: true }) traceparent!: string | null;
}

export function effectId(kind: string, operationId: string): string {
  return `${kind}:${operationId}`;
}

/** The idempotency key. It comes from the operation alone, so a restored database gets it back. */
export function keyOf({ id, generation }: Pick<Effect, 'id' | 'generation'>): string {
  return hash('sha256', `${generation}:${id}`);
}
