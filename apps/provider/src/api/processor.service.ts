import type { Transaction } from '@app/database';
import { Problem } from '@app/service';
import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { STATUS_CODES } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { uuidv7 } from 'uuidv7';
import { ControlService } from '../control/control.service.js';
import { FaultsService, SLOW_MS, type Fault } from '../control/faults.service.js';
import { EventsService } from '../movements/events.service.js';
import { MovementsService, toView } from '../movements/movements.service.js';
import type { NewCharge, NewRefund, StoredView } from './api.schemas.js';
import { Movement, type Status } from './entities.js';
import { KeysService, type Effect, type Result } from './keys.service.js';

type Request = NewCharge | NewRefund;

/** These are accepted, and left open. */
const OPEN = new Map<string | undefined, Status>([
  ['pm_pending', 'pending'],
  ['pm_requires_action', 'requires_action'],
]);

function failure(status: number, detail: string): Pick<Result, 'status' | 'body'> {
  return { status, body: { title: STATUS_CODES[status], status, detail } };
}

/** Moves money once for each key, and adds the faults that it has been told to. */
@Injectable()
export class ProcessorService {
  constructor(
    private readonly keys: KeysService,
    private readonly faults: FaultsService,
    private readonly control: ControlService,
    private readonly movements: MovementsService,
    private readonly events: EventsService,
  ) {}

  async process(key: string, request: Request, reply: FastifyReply): Promise<void> {
    this.faults.passGateway({ key, ...request });
    const fault = await this.faults.pick(request);
    if (fault === 'requestLost') return hangUp(reply);

    const fingerprint = JSON.stringify({ ...request, tag: undefined });
    const prepare = async (): Promise<Effect> => {
      const delay = fault === 'slow' ? SLOW_MS : this.control.settings.latencyMs;
      if (delay > 0) await sleep(delay);
      return async (tx) => ({
        request: fingerprint,
        reference: request.reference,
        ...(await this.move(tx, request, fault)),
      });
    };
    const charge = 'chargeId' in request ? ([Movement, request.chargeId] as const) : undefined;
    const { result, replayed } = await this.keys.use(key, prepare, charge);
    if (result.request !== null && result.request !== fingerprint) {
      throw new Problem(422, 'Idempotency-Key: Was already used for another request');
    }

    if (fault === 'replyLost') return hangUp(reply);
    if (fault === 'badGateway')
      return void reply.status(502).type('text/html').send('<h1>Bad Gateway</h1>');
    if (replayed) reply.header('idempotent-replayed', 'true');
    if (result.status >= 400) reply.type('application/problem+json');
    void reply.status(result.status).send(result.body);
  }

  async lookup(key: string): Promise<StoredView> {
    this.faults.passGateway({ key });
    const result = await this.keys.lookup(key);
    if (!result) throw new Problem(404, 'key: Holds no result');
    return this.present(result);
  }

  async close(key: string): Promise<StoredView> {
    this.faults.passGateway({ key });
    const closed = { request: null, reference: null, ...failure(410, 'The key has been closed') };
    return this.present((await this.keys.use(key, () => () => closed)).result);
  }

  /** A replay repeats the first reply. A lookup shows what has become of it. */
  private async present({ request, reference, status, body }: Result): Promise<StoredView> {
    const latest = 'id' in body ? await this.movements.read(body.id as string, reference) : body;
    return { closed: request === null, status, body: latest };
  }

  private async move(
    tx: Transaction,
    request: Request,
    fault: Fault | undefined,
  ): Promise<Pick<Result, 'status' | 'body'>> {
    const isCharge = 'paymentMethod' in request;
    const method = isCharge ? request.paymentMethod : undefined;
    if (method === 'pm_declined') return failure(402, 'The card was declined');
    if (fault === 'declined') return failure(402, 'The bank refused');

    const money = isCharge ? request : await chargeFor(tx, request);
    if (!money) return failure(400, 'chargeId: No such charge');
    const open = OPEN.get(method);
    const movement: Movement = {
      id: uuidv7(),
      kind: isCharge ? 'charge' : 'refund',
      amount: money.amount,
      currency: money.currency,
      reference: request.reference,
      chargeId: isCharge ? null : request.chargeId,
      createdAt: new Date(),
      status: fault === 'errorNoCharge' ? 'stalled' : (open ?? 'succeeded'),
      tag: request.tag ?? null,
      failureReason: null,
    };
    tx.insertLater(Movement, movement);
    if (movement.status === open) await this.events.add(tx, toView(movement), true);
    if (fault === 'errorNoCharge' || fault === 'errorAfterCharge') {
      return failure(500, 'Something went wrong');
    }
    return { status: open ? 202 : 201, body: toView(movement) };
  }
}

async function chargeFor(tx: Transaction, refund: NewRefund): Promise<Movement | undefined> {
  const movement = await tx.lock(Movement, refund.chargeId);
  return movement?.kind === 'charge' && movement.status === 'succeeded' ? movement : undefined;
}

function hangUp(reply: FastifyReply): void {
  reply.hijack().raw.destroy();
}
