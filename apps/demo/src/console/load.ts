import type { OrderView } from '@app/audit';
import { MINUTE, Problem, SECOND, within } from '@app/service';
import { Injectable } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { z } from 'zod';
import { System, twoBooks } from '../system/system.js';
import { until } from '../system/until.js';

export const Plan = z
  .strictObject({
    perSecond: z.int().min(1).max(50).default(20),
    seconds: z.int().min(1).max(120).default(60),
  })
  .prefault({});
export type Plan = z.output<typeof Plan>;

/** While the order service does not answer, only the client's own count of `placed` is known. */
const Sample = z.object({
  at: z.number(),
  placed: z.int(),
  paid: z.int().nullable(),
  waiting: z.int().nullable(),
});
export type Sample = z.output<typeof Sample>;

export const LoadState = z.object({
  running: z.boolean(),
  customerId: z.string(),
  startedAt: z.number(),
  seconds: z.int(),
  samples: z.array(Sample),
});
export type LoadState = z.output<typeof LoadState>;

/** So that retries do not pile up while the order service is down. */
const MAX_UNANSWERED = 32;

/** Shorter than a restart, so that every outage is seen. */
const SAMPLE_MS = 700;

/** For how long after the load its last orders are watched. */
const AFTERMATH_MS = 2 * MINUTE;

/** A bounded stream of orders from one well-behaved client, and a running count of them. */
@Injectable()
export class Load {
  state: LoadState = { running: false, customerId: '', startedAt: 0, seconds: 0, samples: [] };
  /** The orders that were answered with 201, which the audit must find again. */
  accepted: string[] = [];

  constructor(private readonly system: System) {}

  start({ perSecond, seconds }: Plan): void {
    if (this.state.running) throw new Problem(409, 'A load is running. Stop it first');
    const customerId = `load_${randomUUID().slice(-8)}`;
    this.state = { running: true, customerId, startedAt: Date.now(), seconds, samples: [] };
    this.accepted = [];
    void this.watch(this.state, this.place(this.state, perSecond));
  }

  stop(): void {
    this.state.running = false;
  }

  onModuleDestroy(): void {
    this.stop();
  }

  private async place(state: LoadState, perSecond: number): Promise<void> {
    const { accepted } = this;
    const limit = pLimit(MAX_UNANSWERED);
    const placeOne = async (): Promise<void> => {
      if (!state.running) return;
      const [body, key] = [twoBooks(state.customerId), randomUUID()];
      // Whatever goes wrong, it asks again under the same key.
      const send = (): Promise<OrderView> => this.system.orders.post('/orders', body, key);
      accepted.push((await until('orders', send)).id);
    };
    const requests: Promise<unknown>[] = [];
    while (state.running && requests.length < perSecond * state.seconds) {
      requests.push(limit(placeOne).catch(() => {}));
      await sleep(
        Math.max(0, state.startedAt + (requests.length * SECOND) / perSecond - Date.now()),
      );
    }
    state.running = false;
    await Promise.all(requests);
  }

  private async watch(state: LoadState, placing: Promise<void>): Promise<void> {
    let allPlaced = false;
    void placing.then(() => (allPlaced = true));
    const deadline = state.startedAt + state.seconds * SECOND + AFTERMATH_MS;
    while (this.state === state && Date.now() < deadline) {
      const isLast = allPlaced;
      const sample = await this.sample(state);
      state.samples.push(sample);
      if (isLast && sample.waiting === 0) return;
      await sleep(SAMPLE_MS);
    }
  }

  private async sample({ customerId, samples }: LoadState): Promise<Sample> {
    const reading = this.system.orders.all<OrderView>(`/orders?customerId=${customerId}`);
    const orders = await within(3 * SECOND, reading).catch(() => undefined);
    const count = (wanted: string): number | null =>
      orders?.filter(({ status }) => status === wanted).length ?? null;
    const placed = orders?.length ?? Math.max(this.accepted.length, samples.at(-1)?.placed ?? 0);
    return { at: Date.now(), placed, paid: count('paid'), waiting: count('pending') };
  }
}
