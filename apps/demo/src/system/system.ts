import type { Apis, LedgerView, MovementView, OrderView } from '@app/audit';
import { httpUrl, SECOND, settings, token, type CrashPoint } from '@app/service';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Service } from './service.js';
import { until } from './until.js';

const origin = httpUrl.refine((url) => URL.parse(url)?.pathname === '/', 'Must have no path');

export class DemoSettings extends settings({
  ORDERS_URL: origin,
  BILLING_URL: origin,
  PROVIDER_URL: origin,
  CONNECT_URL: origin,
  API_TOKEN: token(),
  OPS_TOKEN: token(),
  PROVIDER_TOKEN: token(),
  /** Names besides the loopback's under which the console is reached, with commas between. */
  DEMO_HOSTS: z.string().default(''),
}) {}

/** Each also names its service's consumer group. */
export const PAIR = ['orders', 'billing'] as const;
export type Member = (typeof PAIR)[number];

export const Settlement = z.strictObject({
  kind: z.enum(['charge', 'refund']),
  outcome: z.enum(['succeeded', 'failed']),
  webhook: z.boolean().optional(),
});

interface Retrying {
  id: string;
  failures: number;
  error: string;
}

const CONNECTOR = '/connectors/orders-outbox';

/** The running stack, as any client sees it: over REST. */
@Injectable()
export class System implements Apis {
  readonly orders: Service;
  readonly billing: Service;
  readonly provider: Service;
  private readonly connect: Service;

  constructor(config: DemoSettings) {
    const tokens = { main: config.API_TOKEN, ops: config.OPS_TOKEN };
    this.orders = new Service('The order service', config.ORDERS_URL, tokens);
    this.billing = new Service('Billing', config.BILLING_URL, tokens);
    this.provider = new Service('The provider', config.PROVIDER_URL, {
      main: config.PROVIDER_TOKEN,
    });
    this.connect = new Service('Kafka Connect', config.CONNECT_URL);
  }

  /** The money that really moved. */
  ledger(reference: string): Promise<LedgerView> {
    return this.provider.get(`/control/ledger?reference=${encodeURIComponent(reference)}`);
  }

  /** As the bank, ends a charge that is open or has stalled, or fails a refund. */
  async settle(reference: string, how: z.output<typeof Settlement>): Promise<MovementView> {
    const request = { body: { reference, ...how } };
    return (await this.provider.relay<MovementView>('POST', '/control/settle', request)).body;
  }

  /** Why accepted work is not moving through a service, or null if it is. */
  async trouble(member: Member): Promise<string | null> {
    type Health = { error?: Record<string, { message: string }> };
    const reply = await this[member].send<Health>('GET', '/health/pipeline').catch(() => undefined);
    if (!reply) return 'The service does not answer';
    if (reply.status === 200) return null;
    return Object.values(reply.body.error ?? {})[0]?.message ?? 'The service is stopping';
  }

  async pairIsWorking(): Promise<void> {
    for (const member of PAIR) {
      const isWorking = async (): Promise<boolean> => {
        const trouble = await this.trouble(member);
        if (trouble) throw new Error(trouble);
        return true;
      };
      await until(`${member} to work`, isWorking, 30 * SECOND);
    }
  }

  /** The order's event, if billing's handler has failed on it and will try again. */
  async retrying({ operationId }: OrderView): Promise<Retrying | undefined> {
    const path = `/ops/waiting-messages?reason=retrying&operationId=${operationId}`;
    return (await this.billing.all<Retrying>(path))[0];
  }

  /** Returns once the connector that publishes orders has paused or resumed. */
  async setConnector(action: 'pause' | 'resume'): Promise<void> {
    await until('Kafka Connect', () =>
      this.connect.expect('PUT', `${CONNECTOR}/${action}`).then(() => true),
    );
    await until(`the connector to ${action}`, async () => {
      const { tasks } = await this.connect.get<{ tasks: { state: string }[] }>(
        `${CONNECTOR}/status`,
      );
      return tasks[0]?.state === (action === 'pause' ? 'PAUSED' : 'RUNNING');
    });
  }

  /** The service kills itself when work that mentions `match` reaches the point. */
  async armCrash(member: Member, point: CrashPoint, match: string): Promise<void> {
    await this[member].post('/ops/crash-points', { point, match });
  }

  /** Billing's handlers throw on work that mentions `match`, until the crashes are disarmed. */
  async failHandler(match: string): Promise<void> {
    await this.billing.post('/ops/crash-points', {
      point: 'before-commit',
      match,
      action: 'throw',
    });
  }

  async disarmCrashes(member: Member): Promise<void> {
    await until(`${member} to answer`, () => this[member].expect('DELETE', '/ops/crash-points'));
  }
}

/** The body of `POST /orders` for two books, at EUR 25.00 in all. */
export function twoBooks(customerId: string, paymentMethod = 'pm_ok'): object {
  const items = [{ sku: 'book', quantity: 2, unitPrice: 1250 }];
  return { customerId, currency: 'EUR', paymentMethod, items };
}
