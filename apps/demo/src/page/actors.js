/** @import { Trace } from '../trace/trace.js' */

// What the presenter can do to the followed order, as its customer and as the bank.

/** @typedef {{ label: string, route: string, body?: object, isPossible: (trace: Trace) => boolean }} Action */

/** @param {Trace} trace */
const chargeIsOpen = ({ sink: { payment } }) =>
  /^(processing|requires_action|voiding)$/.test(payment?.status ?? '');

/** The provider can still complete a charge to which it answered 500. @param {Trace} trace */
const chargeHasStalled = ({ intent, sink: { payment } }) =>
  intent.order.paymentMethod === 'pm_error_no_charge' && Boolean(payment?.attempts.length);

/** @type {Record<'customer' | 'bank', Action[]>} */
export const ACTORS = {
  customer: [
    {
      label: 'Authenticate',
      route: 'authenticate',
      isPossible: ({ caller }) => caller.status === 'pending' && caller.nextAction !== null,
    },
    {
      label: 'Cancel order',
      route: 'cancel',
      isPossible: ({ caller }) => caller.status === 'pending' || caller.status === 'paid',
    },
  ],
  bank: [
    {
      label: 'Complete charge',
      route: 'settle',
      body: { kind: 'charge', outcome: 'succeeded' },
      isPossible: (trace) => chargeIsOpen(trace) || chargeHasStalled(trace),
    },
    {
      label: 'Fail charge',
      route: 'settle',
      body: { kind: 'charge', outcome: 'failed' },
      isPossible: chargeIsOpen,
    },
    {
      label: 'Fail refund',
      route: 'settle',
      body: { kind: 'refund', outcome: 'failed' },
      isPossible: ({ sink }) => sink.refunds.length > 0,
    },
  ],
};
