import { Database, type Transaction } from '@app/database';
import { Problem, type Page } from '@app/service';
import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { STATUS_CODES } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { LessThanOrEqual } from 'typeorm';
import { uuidv7 } from 'uuidv7';
import { ControlService } from '../control/control.service.js';
import { FaultsService, SLOW_MS, type Fault } from '../control/faults.service.js';
import type { NewCharge, NewRefund, StoredView } from './api.schemas.js';
import { Movement } from './entities.js';
import { KeysService, type Result } from './keys.service.js';

type Request = NewCharge | NewRefund;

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
    private readonly database: Database,
  ) {}

  async process(key: string, request: Request, reply: FastifyReply): Promise<void> {
    this.faults.passGateway({ key, ...request });
    const fault = await this.faults.pick(request);
    if (fault === 'requestLost') return hangUp(reply);

    const fingerprint = JSON.stringify(request);
    const { result, replayed } = await this.keys.use(key, async () => {
      const delay = fault === 'slow' ? SLOW_MS : this.control.settings.latencyMs;
      if (delay > 0) await sleep(delay);
      return async (tx) => ({
        request: fingerprint,
        reference: request.reference,
        ...(await move(tx, request, fault)),
      });
    });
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
    return toView(result);
  }

  async close(key: string): Promise<StoredView> {
    this.faults.passGateway({ key });
    const closed = { request: null, reference: null, ...failure(410, 'The key has been closed') };
    return toView((await this.keys.use(key, () => () => closed)).result);
  }

  async search(kind: Movement['kind'], reference: string): Promise<Page<Movement>> {
    this.faults.passGateway({ reference });
    const createdAt = LessThanOrEqual(new Date(Date.now() - this.control.settings.lookupLagMs));
    const items = await this.database.read((manager) =>
      manager.find(Movement, { where: { kind, reference, createdAt }, order: { id: 'DESC' } }),
    );
    return { items, nextCursor: null };
  }
}

function toView({ request, status, body }: Result): StoredView {
  return { closed: request === null, status, body };
}

async function move(
  tx: Transaction,
  request: Request,
  fault: Fault | undefined,
): Promise<Pick<Result, 'status' | 'body'>> {
  const isCharge = 'paymentMethod' in request;
  if (isCharge && request.paymentMethod === 'pm_declined')
    return failure(402, 'The card was declined');
  if (fault === 'declined') return failure(402, 'The bank refused');
  if (fault === 'errorNoCharge') return failure(500, 'Something went wrong');

  const money = isCharge
    ? request
    : await tx.manager.findOneBy(Movement, { id: request.chargeId, kind: 'charge' });
  if (!money) return failure(400, 'chargeId: No such charge');
  const movement: Movement = {
    id: uuidv7(),
    kind: isCharge ? 'charge' : 'refund',
    amount: money.amount,
    currency: money.currency,
    reference: request.reference,
    chargeId: isCharge ? null : request.chargeId,
    createdAt: new Date(),
  };
  tx.insertLater(Movement, movement);
  return fault === 'errorAfterCharge'
    ? failure(500, 'Something went wrong')
    : { status: 201, body: movement };
}

function hangUp(reply: FastifyReply): void {
  reply.hijack().raw.destroy();
}
