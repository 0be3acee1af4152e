import { Database, type Transaction } from '@app/database';
import { Problem } from '@app/service';
import { Injectable } from '@nestjs/common';
import DataLoader from 'dataloader';
import { Movement, type Status } from '../api/entities.js';
import { EventsService } from './events.service.js';

export type MovementView = Movement & { refunded?: boolean; nextAction?: object };

export interface Settlement {
  reference: string;
  kind: Movement['kind'];
  outcome: 'succeeded' | 'failed';
  webhook: boolean;
}

/** Reads movements, and changes them after their reply has gone. */
@Injectable()
export class MovementsService {
  /** A reference's movements, newest first. Requests that arrive together share one query. */
  private readonly byReference = new DataLoader(
    async (references: readonly string[]) => {
      const sql = `${SELECT} WHERE reference = ANY($1) ORDER BY id DESC`;
      const rows = await this.database.query<Movement>(sql, [references]);
      const groups = Map.groupBy(rows, ({ reference }) => reference);
      return references.map((reference) => groups.get(reference) ?? []);
    },
    { cache: false, batchScheduleFn: setImmediate },
  );

  constructor(
    private readonly database: Database,
    private readonly events: EventsService,
  ) {}

  async read(id: string, reference?: string | null): Promise<MovementView> {
    const sql = `${SELECT} WHERE reference = (SELECT reference FROM movements WHERE id = $1)`;
    const rows = await (reference
      ? this.byReference.load(reference)
      : this.database.query<Movement>(sql, [id]));
    const movement = rows.find((each) => each.id === id && each.status !== 'stalled');
    if (!movement) throw new Problem(404, 'id: No such charge or refund');
    return toView(movement, rows);
  }

  /** What has succeeded or still may, newest first. */
  async search(kind: Movement['kind'], reference: string, until: Date): Promise<MovementView[]> {
    const all = await this.byReference.load(reference);
    const rows = all.filter(({ status }) => status !== 'failed' && status !== 'stalled');
    const shown = rows.filter((each) => each.kind === kind && each.createdAt <= until);
    return shown.map((movement) => toView(movement, rows));
  }

  /** Ends a charge that waits for the customer. Any other stays as it is. */
  async endAction(id: string, failureReason?: string): Promise<MovementView> {
    await this.database.transaction(async (tx) => {
      const where = { id, status: 'requires_action' as const };
      const movement = await tx.manager.findOne(Movement, { where, lock: FOR_UPDATE });
      if (movement) await this.end(tx, movement, failureReason, true);
    });
    return this.read(id);
  }

  /** Ends what is open. If nothing is, it completes what had stalled, or fails a finished refund. */
  settle({ reference, kind, outcome, webhook }: Settlement): Promise<MovementView> {
    const canChange: Status[] = ['pending', 'requires_action'];
    if (outcome === 'failed' && kind === 'refund') canChange.push('succeeded');
    canChange.push('stalled');
    return this.database.transaction(async (tx) => {
      const rows = await tx.manager.find(Movement, {
        where: { reference, kind },
        order: { id: 'DESC' },
        lock: FOR_UPDATE,
      });
      const [movement] = canChange.flatMap((status) => rows.filter((row) => row.status === status));
      if (!movement) {
        const detail = `reference: Has no ${kind} that can still become ${outcome}`;
        throw new Problem(rows.length > 0 ? 409 : 404, detail);
      }
      return this.end(tx, movement, outcome === 'failed' ? 'The bank refused' : undefined, webhook);
    });
  }

  private async end(
    tx: Transaction,
    movement: Movement,
    failureReason: string | undefined,
    webhook: boolean,
  ): Promise<MovementView> {
    const ended: Movement = {
      ...movement,
      status: failureReason ? 'failed' : 'succeeded',
      failureReason: failureReason ?? null,
      createdAt: movement.status === 'stalled' ? new Date() : movement.createdAt,
    };
    tx.updateLater(Movement, ended);
    await this.events.add(tx, ended, webhook);
    return ended;
  }
}

const FOR_UPDATE = { mode: 'pessimistic_write' } as const;
const SELECT = `SELECT id, kind, amount::float8, currency, reference, charge_id AS "chargeId",
  created_at AS "createdAt", status, tag, failure_reason AS "failureReason" FROM movements`;

/** @param others The movements with its reference. */
export function toView(movement: Movement, others: Movement[] = []): MovementView {
  const { id, status } = movement;
  if (status === 'requires_action') {
    const nextAction = { type: 'authenticate', path: `/v1/movements/${id}/authenticate` };
    return { ...movement, nextAction };
  }
  const refunded = others.some((each) => each.chargeId === id && each.status === 'succeeded');
  return refunded ? { ...movement, refunded } : movement;
}
