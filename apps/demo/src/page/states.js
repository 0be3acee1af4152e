/** @import { Trace } from '../trace/trace.js' */
/** @import { Child } from './dom.js' */
import { byId, el, fill, money, short } from './dom.js';

/** @typedef {'idle' | 'busy' | 'good' | 'bad' | 'undone'} Tone */
/** @typedef {{ tone: Tone, headline: string, lines?: Child[][], note?: string }} View */

/** @type {Record<Trace['caller']['status'], Tone>} */
const ORDER_TONES = {
  pending: 'busy',
  paid: 'good',
  declined: 'bad',
  cancelling: 'busy',
  cancelled: 'undone',
};

/** Any other payment is on its way. @type {Record<string, Tone>} */
export const PAYMENT_TONES = {
  succeeded: 'good',
  declined: 'bad',
  needs_review: 'bad',
  voided: 'undone',
  refunded: 'undone',
};

const MAX_ATTEMPTS_SHOWN = 4;

/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** @param {string} cause @returns {View} */
const down = (cause) => ({ tone: 'bad', headline: `${cause} is down` });

/** @param {Trace} trace @param {string} time */
function after({ intent }, time) {
  const ms = Date.parse(time) - Date.parse(intent.order.createdAt);
  return el('small', ms < 1000 ? `+${ms} ms` : `+${(ms / 1000).toFixed(1)} s`);
}

/** Billing's latest calls to the provider, oldest first, each under its key. @param {Trace} trace */
function attemptLines(trace) {
  const all = trace.sink.payment?.attempts.toSorted((a, b) => a.at.localeCompare(b.at)) ?? [];
  const earlier = all.length - MAX_ATTEMPTS_SHOWN;
  return [
    ...(earlier > 0 ? [[el('span.muted', counted(earlier, 'earlier attempt'))]] : []),
    ...all
      .slice(-MAX_ATTEMPTS_SHOWN)
      .flatMap(({ kind, key, calls, outcome, at }, index, shown) => [
        ...(key === shown[index - 1]?.key ? [] : [[el('b', kind), ' under key ', short(key)]]),
        [
          after(trace, at),
          el('span.attempt', `${calls.join(', ') || 'no call'} → `, el('b', outcome)),
        ],
      ]),
  ];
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
        ...trace.intent.outbox.map((row) => [el('b', row.eventType)]),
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
        lines: publications
          .toSorted((a, b) => a.time.localeCompare(b.time))
          .map(({ type, partition, offset, time }) => [
            after(trace, time),
            `${type} `,
            el('code', `${partition}:${offset}`),
          ]),
      };
    },
  ],
  [
    'Progress',
    'An offset moves only after the work is durable',
    ({ progress, publications, unavailable }) => {
      if (unavailable.kafka) return down('Kafka');
      const begun = progress.filter((leg) => publications.some(({ topic }) => topic === leg.topic));
      if (begun.length === 0) return { tone: 'idle', headline: 'Nothing to read' };
      const passed = begun.every((leg) => leg.passed);
      return {
        tone: passed ? 'good' : 'busy',
        headline: passed ? 'Moved past' : 'Not yet past',
        note: passed ? 'It will not be delivered again' : 'A crash now delivers it again',
        lines: begun.map(({ group, partition, committed }) => [
          el('b', group),
          ' is at ',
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
      const kept = charges.length - refunds.length;
      const ending = PAYMENT_TONES[payment?.status ?? ''];
      return {
        tone: kept > 1 || kept < 0 ? 'bad' : (ending ?? (inbox ? 'busy' : 'idle')),
        headline,
        lines: [
          ...(inbox
            ? [[after(trace, inbox.appliedAt), 'fingerprint ', short(inbox.fingerprint)]]
            : []),
          ...attemptLines(trace),
          ...(payment ? [['payment ', el('b', payment.status)]] : []),
          ...deadLetters.map(({ reason }) => ['dead letter ', el('b', reason)]),
        ],
      };
    },
  ],
  [
    'The caller',
    'What GET /orders/:id says',
    ({ caller: { status, nextAction, declineReason }, intent: { order }, sink: { balance } }) => ({
      tone: ORDER_TONES[status],
      headline: status,
      lines: [
        ...(declineReason ? [[el('b', declineReason)]] : []),
        ...(nextAction ? [['nextAction ', el('b', String(nextAction.type))]] : []),
        [el('b', money(order.total, order.currency))],
        [order.paymentMethod],
        ...(balance
          ? [
              [el('span.muted', 'Balance of ', order.customerId)],
              ['invoiced ', el('b', money(balance.invoiced, order.currency))],
              ['paid ', el('b', money(balance.paid, order.currency))],
            ]
          : [[order.customerId]]),
      ],
    }),
  ],
];

/** @param {Trace | null} trace */
export function showStates(trace) {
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
      el(
        '.lines',
        ...lines.map((line) => el('p', ...line)),
        el('p.muted', lines.length === 0 ? where : note),
      ),
    );
  });
  fill(byId('states'), ...cards);
}
