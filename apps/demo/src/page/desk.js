/** @import { Desk, Review } from '../console/desk.controller.js' */
/** @import { Letter } from '../trace/trace.js' */
/** @import { Row } from './desk-rows.js' */
import { call, poll } from './api.js';
import { letterRow, reviewRow } from './desk-rows.js';
import { byId, onClick } from './dom.js';

/**
 * One of the desk's lists. New rows join at the end, so that none moves another. A row that was
 * decided here stays, with its outcome, until it is cleared.
 * @template {{ id: string }} Item
 */
class List {
  /** @type {Map<string, Row<Item>>} */
  #rows = new Map();

  /** @param {string} id */
  constructor(id) {
    this.element = byId(id);
  }

  /** @template {Item} Listed @param {Listed[]} open Newest first. @param {(item: Listed) => Row<Item>} makeRow */
  async update(open, makeRow) {
    for (const item of open.toReversed().filter(({ id }) => !this.#rows.has(id))) {
      const row = makeRow(item);
      row.show(item);
      this.#rows.set(item.id, row);
      this.element.append(row.element);
    }
    const isInUse = byId('desk').matches(':hover, :focus-within');
    for (const [id, row] of this.#rows) {
      const item = open.find((each) => each.id === id);
      if (item && !row.isTouched) row.show(item);
      else if (row.isTouched || isInUse) row.show(await call('GET', row.path));
      else this.#remove(id);
    }
  }

  clearClosed() {
    for (const [id, { isOpen }] of this.#rows) if (!isOpen) this.#remove(id);
  }

  /** @param {string} id */
  #remove(id) {
    this.#rows.get(id)?.element.remove();
    this.#rows.delete(id);
  }
}

export function startDesk() {
  /** @type {List<Letter>} */
  const letters = new List('letters');
  /** @type {List<Review>} */
  const reviews = new List('reviews');
  onClick(byId('clear'), () => [letters, reviews].forEach((list) => list.clearClosed()));

  /** @returns {Promise<string>} How many are open. */
  async function update() {
    /** @type {Desk} */
    const desk = await call('GET', 'console/desk');
    const open = Object.entries(desk.deadLetters).flatMap(([service, { items }]) =>
      items.map((letter) => ({ ...letter, service })),
    );
    await letters.update(open, (letter) => letterRow(letter.service, letter));
    await reviews.update(desk.reviews.items, reviewRow);
    const pages = [...Object.values(desk.deadLetters), desk.reviews];
    const count = pages.reduce((sum, { items }) => sum + items.length, 0);
    return `${count}${pages.some(({ nextCursor }) => nextCursor) ? '+' : ''}`;
  }

  poll('lists', 1000, update, (count) => {
    Object.assign(byId('desk-count'), { textContent: count, hidden: count === '0' });
    byId('desk-more').hidden = !count.endsWith('+');
  });
}
