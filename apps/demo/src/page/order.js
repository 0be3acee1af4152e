/** @import { Trace } from '../trace/trace.js' */
/** @import { Child } from './dom.js' */
import { attempt, byId, call, el, fill, money, onSubmit, poll, short } from './dom.js';

/** @typedef {{ tone: 'idle' | 'busy' | 'good' | 'bad', headline: string, lines?: Child[][], note?: string }} View */

let orderId = '';

/** @param {string} id */
export function follow(id) {
  orderId = id;
}

/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** @param {string} cause @returns {View} */
const down = (cause) => ({ tone: 'bad', headline: `${cause} is down` });

/** @param {Trace} trace @param {string} time */
function after({ intent }, time) {
  const ms = Date.parse(time) - Date.parse(intent.order.createdAt);
  return el('small', ms < 1000 ? `+${ms} ms` : `+${(ms / 1000).toFixed(1)} s`);
}

/** @type {[name: string, where: string, view: (trace: Trace) => View][]} */
const STATES = [
  [
    'Intent',
    'The order and its outbox row, in one transaction',
    (trace) => ({
      tone: 'good',
      headline: 'Committed',
      lines: [
        ['order ', short(trace.orderId)],
        ['operation ', short(trace.intent.order.operationId)],
        ...trace.intent.outbox.map((row) => [el('b', row.eventType), ' ', short(row.eventId)]),
      ],
    }),
  ],
  [
    'Publications',
    'What Debezium wrote to Kafka, maybe more than once',
    (trace) => {
      const { publications, unavailable } = trace;
      if (unavailable.kafka) return down('Kafka');
      if (publications.length === 0) return { tone: 'busy', headline: 'In the outbox' };
      return {
        tone: 'good',
        headline: counted(publications.length, 'record'),
        note: 'At partition:offset',
        lines: publications.map(({ type, partition, offset, time }) => [
          el('b', type),
          ' ',
          el('code', `${partition}:${offset}`),
          after(trace, time),
        ]),
      };
    },
  ],
  [
    'Consumer progress',
    'An offset moves only after the work is durable',
    ({ progress, publications, unavailable }) => {
      if (unavailable.kafka) return down('Kafka');
      const begun = progress.filter((leg) => publications.some(({ topic }) => topic === leg.topic));
      if (begun.length === 0) return { tone: 'idle', headline: 'Nothing to read' };
      const passed = begun.every((leg) => leg.passed);
      return {
        tone: passed ? 'good' : 'busy',
        headline: passed ? 'Moved past it' : 'Not yet past it',
        note: passed ? 'It will not be delivered again' : 'A crash now delivers it again',
        lines: begun.map(({ group, partition, committed }) => [
          el('b', group),
          ' resumes at ',
          el('code', `${partition}:${committed}`),
        ]),
      };
    },
  ],
  [
    'Sink',
    "Billing's inbox, and the money at the provider",
    (trace) => {
      const { inbox, payment, charges, refunds, deadLetters } = trace.sink;
      const moved = [
        counted(charges.length, 'charge'),
        refunds.length > 0 && counted(refunds.length, 'refund'),
      ];
      const { billing, provider } = trace.unavailable;
      if (provider) return down('The provider');
      const headline = moved.filter(Boolean).join(', ');
      if (billing) return { tone: 'bad', headline, lines: [[el('b', 'Billing is down')]] };
      const wrong = charges.length > 1 || refunds.length > 1 || payment?.status === 'needs_review';
      const settled = /^(succeeded|declined|voided|refunded)$/.test(payment?.status ?? '');
      const last = payment?.attempts.at(-1);
      return {
        tone: wrong ? 'bad' : settled ? 'good' : inbox ? 'busy' : 'idle',
        headline,
        lines: [
          ...(inbox
            ? [['fingerprint ', short(inbox.fingerprint), after(trace, inbox.appliedAt)]]
            : []),
          ...(last ? [['provider key ', short(last.key)]] : []),
          ...(payment?.attempts.slice(-3) ?? []).map(({ calls, outcome, at }) => [
            `${calls.join(', ') || 'no call'} → `,
            el('b', outcome),
            after(trace, at),
          ]),
          ...(payment && !settled ? [['payment ', el('b', payment.status)]] : []),
          ...deadLetters.map(({ reason }) => ['dead letter ', el('b', reason)]),
        ],
      };
    },
  ],
  [
    'The caller',
    'What GET /orders/:id says',
    ({ caller: { status }, intent: { order } }) => ({
      tone: status === 'pending' || status === 'cancelling' ? 'busy' : 'good',
      headline: status,
      lines: [
        [el('b', money(order.total, order.currency))],
        [order.customerId],
        [order.paymentMethod],
      ],
    }),
  ],
];

/** @param {Trace | null} trace */
function show(trace) {
  const cards = STATES.map(([name, where, view], index) => {
    /** @type {View} */
    const {
      tone,
      headline,
      lines = [],
      note,
    } = trace ? view(trace) : { tone: 'idle', headline: '—' };
    return el(
      `li.card.${tone}`,
      el('h3', el('span.count', String(index + 1)), name),
      el('strong', headline),
      ...lines.map((line) => el('p', ...line)),
      el('p.muted', lines.length === 0 ? where : note),
    );
  });
  fill(byId('states'), ...cards);
  byId('states').classList.remove('stale');
  const cancellable = trace?.caller.status === 'pending' || trace?.caller.status === 'paid';
  byId('cancel').toggleAttribute('disabled', !cancellable);
}

/** @type {{ trace: Trace | null, until: number }} */
let last = { trace: null, until: 0 };

/** An order that has come to rest is read less often. */
async function read() {
  if (!orderId || (last.trace?.orderId === orderId && Date.now() < last.until)) return last.trace;
  /** @type {Trace} */
  const trace = await call('GET', `trace/${orderId}`);
  const atRest =
    !['pending', 'cancelling'].includes(trace.caller.status) &&
    trace.progress.every(({ passed }) => passed);
  last = { trace, until: atRest ? Date.now() + 1500 : 0 };
  return trace;
}

export function startOrder() {
  onSubmit('order-form', async ({ price, ...fields }) => {
    const items = [{ sku: 'book', quantity: 1, unitPrice: Math.round(Number(price) * 100) }];
    /** @type {{ id: string }} */
    const order = await call('POST', 'console/orders', { ...fields, currency: 'EUR', items });
    follow(order.id);
  });
  byId('cancel').addEventListener('click', () => {
    last.until = 0;
    void attempt(() => call('POST', `console/orders/${orderId}/cancel`));
  });

  poll(300, read, show, () => byId('states').classList.add('stale'));
}
