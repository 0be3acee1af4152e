import type { OrderView } from '@app/audit';
import { SECOND } from '@app/service';
import { ORDER_EVENTS, placedAgain, poison } from '../../system/records.js';
import { until } from '../../system/until.js';
import type { Letter } from '../../trace/trace.js';
import type { Run } from '../run.js';
import type { Scenario } from '../scenario.js';
import {
  checkLedgers,
  consumed,
  discardAfterwards,
  parked,
  placeAndPay,
  published,
  where,
} from './steps.js';

export const fingerprintConflict: Scenario = {
  name: 'fingerprint-conflict',
  title: 'Same ID, other amount',
  summary:
    'An operation comes again, asking for more. It is neither applied nor taken for a duplicate.',
  async play(run) {
    const order = await placeAndPay(run);
    discardAfterwards(run, order.operationId);
    const [at] = await run.broker.publish(
      ORDER_EVENTS,
      placedAgain({ ...order, total: order.total * 10 }),
    );
    run.step(`The same operation, for ten times the amount, is written to ${where(at!)}`);
    const [letter] = await parked(run, order.operationId);
    run.step(`It is parked: ${letter!.error}`, letter);
    run.check('Dead letter', letter!.reason, 'conflict');
    await checkLedgers(run, [order]);
    return 'Parked as a conflict, and the first charge stands';
  },
};

export const poisonRecord: Scenario = {
  name: 'poison-record',
  title: 'A poison record',
  summary: 'Broken JSON lands on every partition. It is parked, and the orders behind it go on.',
  async play(run) {
    const operationId = `poison-${run.customerId}`;
    discardAfterwards(run, operationId);
    const partitions = [...(await run.broker.committed('billing', ORDER_EVENTS)).keys()];
    const records = partitions.map((partition) => ({ ...poison(operationId), partition }));
    run.step(
      `Broken JSON is written to all ${partitions.length} partitions`,
      await run.broker.publish(ORDER_EVENTS, ...records),
    );
    const order = await placeAndPay(run);
    const [publication] = await published(run, order);
    run.step(`It stood behind the poison, at ${where(publication!)}`, publication);
    const letters = await parked(run, operationId, partitions.length);
    run.step(
      `${letters.length} records are parked with their bytes: ${letters[0]!.error}`,
      letters[0],
    );
    run.check('Dead letters', [...new Set(letters.map(({ reason }) => reason))], ['invalid']);
    await checkLedgers(run, [order]);
    return 'The poison is parked, and the order behind it is paid';
  },
};

export const lateRedrive: Scenario = {
  name: 'late-redrive',
  title: 'A late redrive',
  summary: 'A dead letter is redriven after the provider has forgotten the key. The inbox has not.',
  async play(run) {
    const order = await placeAndPay(run);
    discardAfterwards(run, order.operationId);
    const letter = await parkCopy(run, order);
    run.step(
      `A copy of its event, from a producer whose clock runs fast, waits for its time. An operator parks it`,
      letter,
    );
    const { expired } = await run.system.provider.post<{ expired: number }>(
      '/control/expire-keys',
      { reference: order.id },
    );
    run.step('The provider forgets the key, as it does after a day. It would now charge again');
    const redriven = await until('the redrive to be accepted', () =>
      run.system.billing.post<{ status: string }>(`/ops/dead-letters/${letter.id}/redrive`, {}),
    );
    await until('the copy to be handled', async () => {
      const waiting = await run.system.billing.all(
        `/ops/waiting-messages?operationId=${order.operationId}`,
      );
      return waiting.length === 0;
    });
    run.step('An operator redrives the letter, and it passes through the inbox', redriven);
    run.check('Keys forgotten', expired, 1);
    run.check('Dead letter', redriven.status, 'redriven');
    await checkLedgers(run, [order]);
    return 'The key was gone, and still one charge';
  },
};

/** An operator parks a copy that is waiting for its time. A busy billing needs more lead. */
async function parkCopy(run: Run, order: OrderView, leadMs = 8 * SECOND): Promise<Letter> {
  const { billing } = run.system;
  const createdAt = new Date(Date.now() + leadMs).toISOString();
  const [at] = await run.broker.publish(ORDER_EVENTS, placedAgain({ ...order, createdAt }));
  await consumed(run, at!);
  const waiting = await billing.all<{ id: string }>(
    `/ops/waiting-messages?operationId=${order.operationId}`,
  );
  for (const { id } of waiting) await billing.send('POST', `/ops/waiting-messages/${id}/park`);
  const [letter] = await run.tracer.letters(order.operationId);
  if (letter) return letter;
  if (leadMs > 30 * SECOND)
    throw new Error('Billing does not hold back an operation that is early');
  return parkCopy(run, order, leadMs * 2);
}
