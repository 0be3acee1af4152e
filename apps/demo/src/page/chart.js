/** @import { LoadState, Sample } from '../console/load.js' */
import { byId, fill } from './dom.js';

// It is drawn in the page's own pixels, so that its text is as large as the page's at any width.

/** @typedef {{ at: number, label: string }} Mark */
/** @typedef {{ x: (at: number) => number, y: (count: number) => number, rem: number }} Scale */

const SERIES = /** @type {const} */ (['waiting', 'paid', 'placed']);
/** In rem: the room for the axes and the lines' labels, and the height of a row of text. */
const [LEFT, RIGHT, BOTTOM, ROW] = [3, 7.5, 1.7, 1.25];
const MAX_LABEL_ROWS = 8;

const chart = byId('chart');

/** @param {string} tag @param {Record<string, string | number>} attributes */
function draw(tag, attributes, text = '') {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  // Lines go under all text, so that none strikes through a label.
  chart.insertBefore(element, tag === 'path' ? chart.querySelector('text') : null);
  return element;
}

/** Round numbers from zero to just past `most`. @param {number} most @param {number} steps At most. */
function ticks(most, steps) {
  const unit = 10 ** Math.floor(Math.log10(most / steps));
  const step = unit * ([1, 2, 5].find((factor) => most / (factor * unit) <= steps) ?? 10);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
}

/** @param {LoadState} load @param {Mark[]} marks */
export function drawChart({ samples, startedAt, seconds }, marks) {
  fill(chart);
  const { width, height } = chart.getBoundingClientRect();
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const [left, right, bottom] = [LEFT * rem, width - RIGHT * rem, height - BOTTOM * rem];
  const last = samples.at(-1);
  const span = Math.max(seconds || 60, 10, last ? (last.at - startedAt) / 1000 : 0);
  const x = (/** @type {number} */ at) => left + ((at - startedAt) / 1000 / span) * (right - left);

  const shown = marks.filter(({ at }) => x(at) >= left && x(at) <= right);
  const top = (drawMarks(shown, x, bottom, rem) + 0.7) * ROW * rem;
  const counts = ticks(Math.max(100, last?.placed ?? 0), 5);
  const y = (/** @type {number} */ count) =>
    bottom - (count / Math.max(...counts)) * (bottom - top);
  for (const count of counts) {
    draw('path', { class: 'grid', d: `M${left} ${y(count)}H${right}` });
    draw('text', { class: 'axis vertical', x: left - rem / 2, y: y(count) }, String(count));
  }
  for (const second of ticks(span, 6).filter((each) => each <= span))
    draw(
      'text',
      { class: 'axis', x: x(startedAt + second * 1000), y: bottom + rem },
      `${second} s`,
    );

  if (last)
    return drawLines([{ at: startedAt, placed: 0, paid: 0, waiting: 0 }, ...samples], {
      x,
      y,
      rem,
    });
  const hint = 'Start the load, then inject faults while it runs';
  draw('text', { class: 'hint', x: (left + right) / 2, y: height / 2 }, hint);
}

/**
 * Puts each label in the first row that has room for it, and returns the number of rows.
 * @param {Mark[]} marks @param {Scale['x']} x @param {number} bottom @param {number} rem
 */
function drawMarks(marks, x, bottom, rem) {
  /** Where each row's last label ends. @type {number[]} */
  const ends = [];
  for (const { at, label } of marks.toSorted((a, b) => a.at - b.at)) {
    const free = ends.findIndex((end) => end < x(at));
    const row = free < 0 ? ends.length : free;
    draw('path', { class: 'mark', d: `M${x(at)} ${row * ROW * rem}V${bottom}` });
    if (row === MAX_LABEL_ROWS) continue;
    const text = draw(
      'text',
      { class: 'mark', x: x(at) + rem / 3, y: (row + 0.5) * ROW * rem },
      label,
    );
    ends[row] = x(at) + text.getBoundingClientRect().width + rem;
  }
  return ends.length;
}

/** A line breaks off where its count could not be read. @param {Sample[]} samples @param {Scale} scale */
function drawLines(samples, { x, y, rem }) {
  const last = /** @type {Sample} */ (samples.at(-1));
  let labelY = y(0) + (ROW / 2) * rem;
  // From the lowest line up, so that each label can be lifted clear of the one below.
  for (const name of SERIES.toSorted((a, b) => (last[a] ?? 0) - (last[b] ?? 0))) {
    const steps = samples.map(({ at, [name]: count }, index) => {
      if (count === null) return '';
      return `${typeof samples[index - 1]?.[name] === 'number' ? 'L' : 'M'}${x(at)} ${y(count)}`;
    });
    draw('path', { class: name, d: steps.join('') });
    labelY = Math.min(y(last[name] ?? 0), labelY - ROW * rem);
    draw(
      'text',
      { class: name, x: x(last.at) + rem / 2, y: labelY },
      `${last[name] ?? '?'} ${name}`,
    );
  }
}
