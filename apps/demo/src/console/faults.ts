import { messageOf, Problem, SECOND, type CrashPoint } from '@app/service';
import { Injectable, Logger } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { Broker } from '../system/broker.js';
import { ORDER_EVENTS, poison } from '../system/records.js';
import { System, type Member } from '../system/system.js';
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
] as const;
export type Fault = (typeof FAULTS)[number];

export const Injection = z.object({ fault: z.enum(FAULTS), at: z.number(), active: z.boolean() });
export type Injection = z.output<typeof Injection>;

/** A fault ends by itself, so that no presenter leaves the stack broken. */
const FAULT_MS = 8 * SECOND;

type Undo = () => Promise<unknown>;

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
    const injection = { fault, at: Date.now(), active: true };
    this.history = [...this.history.slice(-99), injection];
    const undo = await this.begin(fault).catch((error: unknown) => {
      this.history = this.history.filter((each) => each !== injection);
      throw error instanceof Problem
        ? error
        : new Problem(503, `Cannot inject it: ${messageOf(error)}`);
    });
    if (undo) this.endings.set(fault, this.end(injection, undo));
    else injection.active = false;
    return injection;
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.endings.values());
  }

  private async begin(fault: Fault): Promise<Undo | undefined> {
    switch (fault) {
      case 'kill-billing':
        return this.crash('billing', 'after-provider-call');
      case 'kill-orders':
        return this.crash('orders', 'before-reply');
      case 'pause-connector':
        await this.system.setConnector('pause');
        return () => this.system.setConnector('resume');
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
        return undefined;
      case 'poison':
        await this.broker.publish(ORDER_EVENTS, poison(`poison-${randomUUID()}`));
        return undefined;
    }
  }

  private async end(injection: Injection, undo: Undo): Promise<void> {
    await sleep(FAULT_MS, undefined, { signal: this.stopping.signal }).catch(() => {});
    await undo().catch((error: unknown) =>
      Logger.error(`Cannot end ${injection.fault}: ${messageOf(error)}`, Faults.name),
    );
    injection.active = false;
  }

  private async crash(member: Member, point: CrashPoint): Promise<Undo> {
    await this.system.armCrash(member, point, this.runningLoad().customerId);
    return () => this.system.disarmCrashes(member);
  }

  private async control(setting: string, value: unknown): Promise<Undo> {
    const { provider } = this.system;
    const put = (to: unknown): Promise<object> =>
      provider.expect('PUT', '/control', { body: { [setting]: to } });
    const before = await provider.get<Record<string, unknown>>('/control');
    await put(value);
    return () => until('the provider', () => put(before[setting]));
  }

  private runningLoad(): Load['state'] {
    if (!this.load.state.running)
      throw new Problem(409, "It strikes the load's orders. Start the load first");
    return this.load.state;
  }
}
