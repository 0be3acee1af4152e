import type { OrderView } from '@app/audit';
import { PaymentRefundFailed, type PaymentStatus } from '@app/contracts';
import { randomUUID } from 'node:crypto';
import { PAYMENT_EVENTS } from '../../system/records.js';
import { until } from '../../system/until.js';
import type { Payment } from '../../trace/trace.js';
import type { Run } from '../run.js';
import type { Scenario } from '../scenario.js';
import { checkLedgers, paid, place, placeAndPay, reaches, where } from './steps.js';

export const lateCharge: Scenario = {
  name: 'late-charge',
  title: 'A charge lands late',
  summary:
    'The provider answers 500, and the payment is voided. Then it makes the charge after all.',
  async play(run) {
    const order = await place(run, 'pm_error_no_charge');
    const payment = await paymentBecomes(run, 'needs_review', order);
    run.step('The provider answers 500, and shows no charge. Billing asks a person', payment);
    await decide(run, payment, 'give_up');
    await paymentBecomes(run, 'voided', order);
    await reaches(run, 'cancelled', order);
    const { charges } = await run.system.ledger(order.id);
    run.step('An operator gives up. The payment is voided, and the order cancelled');

    const charge = await run.system.settle(order.id, { kind: 'charge', outcome: 'succeeded' });
    run.step('The provider completes the charge, and sends a webhook', charge);
    const refunded = await paymentBecomes(run, 'refunded', order);
    run.step('Billing reads the charge, and refunds it by itself', refunded);
    run.check('Charges at the void', charges.length, 0);
    await checkLedgers(run, [order], 'cancelled');
    return 'Charged late, and refunded once';
  },
};

export const webhookRepeated: Scenario = {
  name: 'webhook-repeated',
  title: 'Webhooks repeat',
  summary: 'Each comes twice, the newest first. Billing takes it as a hint, and reads the charge.',
  async play(run) {
    const { system } = run;
    const order = await place(run, 'pm_pending');
    const payment = await paymentBecomes(run, 'processing', order);
    run.step('The provider accepts the charge, and the payment is processing', payment);
    await system.settle(order.id, { kind: 'charge', outcome: 'succeeded', webhook: false });

    async function resend(): Promise<number> {
      const sent = await system.provider.post<{ delivered: number }>('/control/resend-events', {
        reference: order.id,
      });
      return sent.delivered;
    }
    const first = await resend();
    run.step(`The charge succeeds. Billing takes ${first} webhooks: succeeded, and then pending`);
    await paid(run, order);
    const again = await resend();
    const after = await paymentBecomes(run, 'succeeded', order);
    run.step(`The same ${again} come again, and the payment stays ${after.status}`, after);
    run.check('Webhooks acknowledged', first + again, 4);
    await checkLedgers(run, [order]);
    return 'Four webhooks, credited once';
  },
};

export const refundFails: Scenario = {
  name: 'refund-fails',
  title: 'A refund fails',
  summary: 'The bank sends back a refund that had succeeded. The customer is owed the money again.',
  async play(run) {
    const { system, tracer } = run;
    const order = await placeAndPay(run);
    await system.orders.post(`/orders/${order.id}/cancel`, undefined, randomUUID());
    await paymentBecomes(run, 'refunded', order);
    await reaches(run, 'cancelled', order);
    run.step('It is cancelled and refunded');

    await system.settle(order.id, { kind: 'refund', outcome: 'failed' });
    const payment = await paymentBecomes(run, 'needs_review', order);
    const { balance } = await tracer.inBilling(order);
    run.step(
      `The refund fails. The books show ${balance?.paid} cents paid, and ask for a review`,
      balance,
    );
    const event = await until('billing to announce it', async () => {
      const { publications } = await tracer.leg(order, PAYMENT_EVENTS, 'orders');
      return publications.find(({ type }) => type === PaymentRefundFailed.type);
    });
    run.step(`${event.type} is at ${where(event)}`, event);

    await decide(run, payment, 'approve');
    run.step(
      'An operator approves, and billing refunds again',
      await paymentBecomes(run, 'refunded', order),
    );
    run.check('Cents held after the failure', balance?.paid, order.total);
    await checkLedgers(run, [order], 'cancelled');
    return 'The books said so, and it was refunded again';
  },
};

function paymentBecomes(run: Run, wanted: PaymentStatus, order: OrderView): Promise<Payment> {
  return until(`the payment to be ${wanted}`, async () => {
    const { payment } = await run.tracer.inBilling(order);
    if (payment && payment.status !== wanted) throw new Error(`It is ${payment.status}`);
    return payment;
  });
}

async function decide(run: Run, { id }: Payment, action: string): Promise<void> {
  const decision = { action, reason: `Decided by the scenario ${run.report.name}` };
  await run.system.billing.post(`/ops/payments/${id}/resolve`, decision, randomUUID());
}
