/** @import { PaymentView } from '@app/audit' */
/** @import { Desk } from '../console/desk.controller.js' */
/** @import { Letter } from '../trace/trace.js' */
import { button, byId, call, el, fill, money, poll, short } from './dom.js';
import { follow } from './order.js';

const reason = () => /** @type {HTMLInputElement} */ (byId('reason')).value;

/** @param {string} service @param {Letter} letter */
function letterRow(service, letter) {
  const path = `console/dead-letters/${service}/${letter.id}`;
  const { topic, partition, offset } = letter.occurrence;
  return el(
    'li',
    el(
      'div',
      el(
        'p',
        el('span.tag', letter.reason),
        `${service}, `,
        el('code', `${topic} ${partition}:${offset ?? '?'}`),
      ),
      el('p.muted', letter.error),
      letter.preview && el('p.preview', el('code', letter.preview)),
    ),
    letter.reason === 'expired'
      ? button('Override', () => call('POST', `${path}/redrive`, { override: reason() }))
      : button('Redrive', () => call('POST', `${path}/redrive`, {})),
    button('Discard', () => call('POST', `${path}/discard`, { note: reason() })),
  );
}

/** @param {PaymentView} payment */
function reviewRow({ id, orderId, customerId, amount, currency }) {
  const decisions = Object.entries({ lookup: 'Look up', approve: 'Approve', give_up: 'Give up' });
  return el(
    'li',
    el(
      'div',
      el('p', el('b', money(amount, currency)), ` ${customerId}`),
      el('p.muted', 'order ', short(orderId)),
    ),
    ...decisions.map(([action, label]) =>
      button(label, async () => {
        await call('POST', `console/payments/${id}/resolve`, { action, reason: reason() });
        follow(orderId);
      }),
    ),
  );
}

/** @param {string} id @param {HTMLElement[]} rows @param {boolean} hasMore @param {string} hint */
function list(id, rows, hasMore, hint) {
  fill(
    byId(id),
    ...rows,
    rows.length === 0 && el('li.muted', hint),
    hasMore && el('li.muted', 'Older ones follow as these are dealt with.'),
  );
}

/** @param {Desk} desk */
function show({ deadLetters, reviews }) {
  const pages = Object.entries(deadLetters);
  const letters = pages.flatMap(([service, { items }]) =>
    items.map((each) => letterRow(service, each)),
  );
  const [moreLetters, moreReviews] = [
    pages.some(([, page]) => page.nextCursor),
    reviews.nextCursor !== null,
  ];
  list('letters', letters, moreLetters, 'None. The fault “Poison record” makes one.');
  list(
    'reviews',
    reviews.items.map(reviewRow),
    moreReviews,
    'None. An order with pm_error_no_charge makes one.',
  );
  const count = letters.length + reviews.items.length;
  Object.assign(byId('desk-count'), {
    textContent: `${count}${moreLetters || moreReviews ? '+' : ''}`,
    hidden: count === 0,
  });
  byId('desk').classList.remove('stale');
}

export function startDesk() {
  poll(
    1000,
    () => call('GET', 'console/desk'),
    show,
    () => byId('desk').classList.add('stale'),
  );
}
