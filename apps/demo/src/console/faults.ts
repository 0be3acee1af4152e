import type { OrderView } from '@app/audit';
import { messageOf, Problem, SECOND, type CrashPoint } from '@app/service';
import { Injectable, Logger } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { Broker } from '../system/broker.js';
import { ORDER_EVENTS, poison } from '../system/records.js';
import { System, twoBooks, type Member } from '../system/system.js';
import { until } from '../system/until.js';
import { Load } from './load.js';

export const FAULTS = [
  'kill-billing',
  'kill-orders',
  'pause-connector',
  'provider-down',
  'provider-flaky',
  'republish',
  'poison',
  'handler-fails',
] as const;
export type Fault = (typeof FAULTS)[number];

export const Injection = z.object({
  fault: z.enum(FAULTS),
  at: z.number(),
  struckAt: z.number().nullable().meta({
    description: 'When it took effect. A kill waits for an order, and may end without one',
  }),
  active: z.boolean(),
});
export type Injection = z.output<typeof Injection>;

/** A fault ends by itself, so that no presenter leaves the stack broken. */
const FAULT_MS = 8 * SECOND;

/** What is left to do once a fault has begun. */
interface Course {
  /** For a fault that strikes later. It looks until it has, or until the fault is over. */
  hasStruck?: () => Promise<boolean>;
  undo?: () => Promise<unknown>;
}

/** What the console can do to the stack while orders flow. */
@Injectable()
export class Faults {
  /** The latest injections, oldest first. */
  history: Injection[] = [];
  private readonly endings = new Map<Fault, Promise<void>>();
  private readonly stopping = new AbortController();

  constructor(
    private readonly system: System,
    private readonly broker: Broker,
    private readonly load: Load,
  ) {}

  async inject(fault: Fault): Promise<Injection> {
    if (this.history.some((each) => each.fault === fault && each.active))
      throw new Problem(409, `${fault} is still in force`);
    const injection: Injection = { fault, at: Date.now(), struckAt: null, active: true };
    this.history = [...this.history.slice(-99), injection];
    const beginning = this.begin(fault);
    const ending = beginning.then(
      (course) => this.follow(injection, course),
      () => void (this.history = this.history.filter((each) => each !== injection)),
    );
    this.endings.set(fault, ending);
    await beginning.catch((error: unknown) => {
      throw error instanceof Problem
        ? error
        : new Problem(503, `Cannot inject it: ${messageOf(error)}`);
    });
    return injection;
  }

  /** Resolves when the faults that are in force now have ended. */
  async ended(): Promise<void> {
    await Promise.all(this.endings.values());
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stopping.abort();
    await this.ended();
  }

  private async begin(fault: Fault): Promise<Course> {
    switch (fault) {
      case 'kill-billing':
        return this.crash('billing', 'after-provider-call');
      case 'kill-orders':
        return this.crash('orders', 'before-reply');
      case 'pause-connector':
        await this.system.setConnector('pause');
        return { undo: () => this.system.setConnector('resume') };
      case 'provider-down':
        return this.control('outage', true);
      case 'provider-flaky':
        return this.control('faultRates', {
          requestLost: 0.15,
          replyLost: 0.15,
          badGateway: 0.1,
          errorAfterCharge: 0.1,
        });
      case 'republish':
        await this.system.orders.post('/ops/outbox/republish', {
          since: new Date(this.runningLoad().startedAt),
        });
        return {};
      case 'poison':
        await this.broker.publish(ORDER_EVENTS, poison(`poison-${randomUUID()}`));
        return {};
      case 'handler-fails':
        await this.parkAnOrder();
        return {};
    }
  }

  private async follow(injection: Injection, { hasStruck, undo }: Course): Promise<void> {
    const { signal } = this.stopping;
    if (hasStruck) {
      const isOver = (): boolean => signal.aborted || Date.now() > injection.at + FAULT_MS;
      while (injection.struckAt === null && !isOver()) {
        await sleep(100);
        if (await hasStruck()) injection.struckAt = Date.now();
      }
    } else {
      injection.struckAt = Date.now();
      if (undo) await sleep(FAULT_MS, undefined, { signal }).catch(() => {});
    }
    await undo?.().catch((error: unknown) =>
      Logger.error(`Cannot end ${injection.fault}: ${messageOf(error)}`, Faults.name),
    );
    injection.active = false;
  }

  private async crash(member: Member, point: CrashPoint): Promise<Course> {
    await this.system.armCrash(member, point, this.runningLoad().customerId);
    return {
      hasStruck: () =>
        this.system[member].send('GET', '/health/live').then(
          () => false,
          () => true,
        ),
      undo: () => this.system.disarmCrashes(member),
    };
  }

  /** Billing's handler fails on one order, which is parked. The handler then works, so a redrive will. */
  private async parkAnOrder(): Promise<void> {
    const { system } = this;
    const customerId = `cus_${randomUUID().slice(-8)}`;
    await system.failHandler(customerId);
    try {
      const order = await system.orders.post<OrderView>(
        '/orders',
        twoBooks(customerId),
        randomUUID(),
      );
      const { id } = await until(
        'the order to reach billing',
        () => system.retrying(order),
        2 * FAULT_MS,
      );
      await system.billing.post(`/ops/waiting-messages/${id}/park`);
    } finally {
      await system.disarmCrashes('billing');
    }
  }

  private async control(setting: string, value: unknown): Promise<Course> {
    const { provider } = this.system;
    const put = (to: unknown): Promise<object> =>
      provider.expect('PUT', '/control', { body: { [setting]: to } });
    const before = await provider.get<Record<string, unknown>>('/control');
    await put(value);
    return { undo: () => until('the provider', () => put(before[setting])) };
  }

  private runningLoad(): Load['state'] {
    if (!this.load.state.running)
      throw new Problem(409, "It strikes the load's orders. Start the load first");
    return this.load.state;
  }
}
