/** @import { Review } from '../console/desk.controller.js' */
/** @import { Letter } from '../trace/trace.js' */
import { call } from './api.js';
import { button, byId, el, enable, fill, money, short } from './dom.js';
import { follow } from './order.js';
import { PAYMENT_TONES } from './states.js';

/**
 * A row is made once and updated in place, and keeps its buttons when it is closed. So whatever
 * happens, the pointer and the keyboard's focus stay on the thing that they were on.
 * @template Item
 * @typedef {object} Row
 * @property {HTMLElement} element
 * @property {string} path Where its item is read.
 * @property {boolean} isOpen
 * @property {boolean} isTouched Someone has pressed one of its buttons.
 * @property {(item: Item) => void} show
 */

const DECISIONS = { lookup: 'Look up', approve: 'Approve', give_up: 'Give up' };

const reason = () => /** @type {HTMLInputElement} */ (byId('reason')).value;

/**
 * @template Item
 * @param {string} path
 * @param {Record<string, () => Promise<unknown>>} actions By their labels.
 * @param {(item: Item) => { about: HTMLElement[], isOpen: boolean, tone?: string, outcome: string }} describe
 * @returns {Row<Item>}
 */
function row(path, actions, describe) {
  const [about, outcome] = [el('div'), Object.assign(el('p.outcome'), { role: 'status' })];
  let isDeciding = false;
  const buttons = Object.entries(actions).map(([label, act]) =>
    button(label, async () => {
      [made.isTouched, isDeciding] = [true, true];
      for (const each of buttons) enable(each, false);
      try {
        await act();
      } finally {
        isDeciding = false;
        made.show(await call('GET', path));
      }
    }),
  );
  /** @type {Row<Item>} */
  const made = {
    element: el('li', about, ...buttons, outcome),
    path,
    isOpen: true,
    isTouched: false,
    show(item) {
      const view = describe(item);
      fill(about, ...view.about);
      outcome.className = `outcome ${view.tone ?? 'busy'}`;
      made.isOpen = view.isOpen;
      if (outcome.textContent !== view.outcome) outcome.textContent = view.outcome;
      for (const each of buttons) enable(each, view.isOpen && !isDeciding);
    },
  };
  return made;
}

/** @param {string} service @param {Letter} letter @returns {Row<Letter>} */
export function letterRow(service, letter) {
  const path = `console/dead-letters/${service}/${letter.id}`;
  /** @param {'note' | 'override'} field */
  const redrive = async (field) => {
    await call('POST', `${path}/redrive`, { [field]: reason() });
    if (letter.key) follow(letter.key);
  };
  const actions = {
    Redrive: () => redrive('note'),
    ...(letter.reason === 'expired' && { Override: () => redrive('override') }),
    Discard: () => call('POST', `${path}/discard`, { note: reason() }),
  };
  return row(path, actions, ({ status, reason, occurrence, error, preview, note }) => {
    const { topic, partition, offset = '?' } = occurrence;
    const result = status === 'redriven' ? 'Redriven through the inbox' : 'Discarded';
    return {
      about: [
        el(
          'p',
          el('span.tag', reason),
          `${service}, `,
          el('code', `${topic} ${partition}:${offset}`),
        ),
        el('p.muted', error),
        el('p.preview', el('code', preview)),
      ],
      isOpen: status === 'open',
      tone: status === 'redriven' ? 'good' : 'undone',
      outcome: status === 'open' ? '' : `${result}${note ? `: “${note}”` : ''}`,
    };
  });
}

/** @param {Review} payment @returns {Row<Review>} */
export function reviewRow({ id, orderId, customerId, amount, currency }) {
  const path = `console/payments/${id}`;
  const actions = Object.entries(DECISIONS).map(([action, label]) => [
    label,
    async () => {
      await call('POST', `${path}/resolve`, { action, reason: reason() });
      follow(orderId);
    },
  ]);
  return row(path, Object.fromEntries(actions), ({ status, attempts, resolutions }) => {
    const [last, isOpen] = [resolutions.at(-1), status === 'needs_review'];
    const label = Object.entries(DECISIONS).find(([action]) => action === last?.action)?.[1];
    const decided = last ? `${label ?? last.action}: “${last.reason}”. ` : '';
    return {
      about: [
        el('p', el('b', money(amount, currency)), ` ${customerId}`),
        el('p.muted', `${attempts.at(-1)?.kind ?? 'charge'} of order `, short(orderId)),
        el('p.muted.preview', isOpen && attempts.at(-1)?.detail),
      ],
      isOpen,
      tone: PAYMENT_TONES[status],
      outcome: isOpen
        ? decided && `${decided}It is still in review`
        : `${decided}Payment: ${status}`,
    };
  });
}
