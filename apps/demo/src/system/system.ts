import { Api, type Apis, type LedgerView, type Reply } from '@app/audit';
import { messageOf, Problem, SECOND, settings, token, type CrashPoint } from '@app/service';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { until } from './until.js';

const origin = z.url({ protocol: /^https?$/ }).transform((url) => new URL(url).origin);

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

const TIMEOUT_MS = 10 * SECOND;
const CONNECTOR = '/connectors/orders-outbox';

/** The running stack, as any client sees it: over REST. */
@Injectable()
export class System implements Apis {
  readonly orders: Api;
  readonly billing: Api;
  readonly provider: Api;
  private readonly connect: Api;

  constructor(config: DemoSettings) {
    const tokens = { main: config.API_TOKEN, ops: config.OPS_TOKEN };
    this.orders = new Api(config.ORDERS_URL, tokens, TIMEOUT_MS);
    this.billing = new Api(config.BILLING_URL, tokens, TIMEOUT_MS);
    this.provider = new Api(config.PROVIDER_URL, { main: config.PROVIDER_TOKEN }, TIMEOUT_MS);
    this.connect = new Api(config.CONNECT_URL, {}, TIMEOUT_MS);
  }

  /** The money that really moved. */
  ledger(reference: string): Promise<LedgerView> {
    return this.provider.get(`/control/ledger?reference=${encodeURIComponent(reference)}`);
  }

  /** Why accepted work is not moving through a service, or null if it is. */
  async trouble(member: Member): Promise<string | null> {
    type Health = { error?: Record<string, { message: string }> };
    const reply = await this[member].send<Health>('GET', '/health/pipeline').catch(() => undefined);
    if (!reply) return 'The service does not answer';
    if (reply.status === 200) return null;
    return Object.values(reply.body.error ?? {})[0]?.message ?? 'The service is stopping';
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

  async disarmCrashes(member: Member): Promise<void> {
    await until(`${member} to answer`, () => this[member].expect('DELETE', '/ops/crash-points'));
  }
}

/** Hands a service's answer on to the demo's own caller, a refusal included. */
export async function relay<Body>(name: string, sending: Promise<Reply<Body>>): Promise<Body> {
  const { status, body } = await sending.catch((error: unknown) => {
    throw new Problem(503, `${name} does not answer: ${messageOf(error)}`);
  });
  if (status < 300) return body;
  throw new Problem(status, (body as { detail?: string }).detail ?? `${name} answered ${status}`);
}

/** The body of `POST /orders` for two books, at EUR 25.00 in all. */
export function twoBooks(customerId: string, paymentMethod = 'pm_ok'): object {
  const items = [{ sku: 'book', quantity: 2, unitPrice: 1250 }];
  return { customerId, currency: 'EUR', paymentMethod, items };
}
