import type { Api, Apis, LedgerView, MovementView, OrderView } from '@app/audit';
import { kafkaOf } from '../stack/clients.js';
import { forEachRecord } from '../stack/records.js';
import type { Stack } from '../stack/stack.js';
import type { Evidence } from './verdict.js';

export async function chargesOf(provider: Api): Promise<MovementView[]> {
  const charges: MovementView[] = [];
  for await (const page of provider.pages<LedgerView>('/control/ledger'))
    charges.push(...page.charges);
  return charges;
}

/** A charge names no customer, so each one counts that the ledger did not have before the run. */
export async function gatherEvidence(
  stack: Stack,
  apis: Apis,
  isOurs: (customerId: string) => boolean,
  earlierCharges: MovementView[],
): Promise<Evidence> {
  const earlier = new Set(earlierCharges.map(({ id }) => id));
  const published = { orders: new Set<string>(), cancellations: new Set<string>() };
  const [orders, charges] = await Promise.all([
    apis.orders.all<OrderView>('/orders'),
    chargesOf(apis.provider),
    forEachRecord(kafkaOf(stack), 'orders.events', ({ key, value, headers }) => {
      if (!isOurs(/"customerId":"(.*?)"/.exec(String(value))?.[1] ?? '')) return;
      published.orders.add(String(key));
      if (String(headers?.ce_type) === 'order.cancelled') published.cancellations.add(String(key));
    }),
  ]);
  return {
    orders: orders.filter(({ customerId }) => isOurs(customerId)),
    charges: charges.filter(({ id }) => !earlier.has(id)),
    published,
  };
}
