/** @import { LoadState } from '../console/load.js' */
import { byId, fill } from './dom.js';

const [LEFT, RIGHT, TOP, BOTTOM] = [56, 1050, 44, 300];
const SERIES = /** @type {const} */ (['placed', 'paid', 'waiting']);
const LINE_HEIGHT = 22;

/** @param {string} tag @param {Record<string, string | number>} attributes */
function shape(tag, attributes, text = '') {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}

/** Round numbers from zero to just past `most`. @param {number} most */
function ticks(most) {
  const unit = 10 ** Math.floor(Math.log10(most / 6));
  const step = unit * ([1, 2, 5].find((factor) => most / (factor * unit) <= 6) ?? 10);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
}

/** @param {LoadState} load @param {{ at: number, label: string }[]} marks */
export function drawChart({ samples, startedAt, seconds }, marks) {
  const last = samples.at(-1);
  const since = (/** @type {number} */ at) => (at - startedAt) / 1000;
  const span = Math.max(seconds || 60, 10, last ? since(last.at) : 0);
  const counts = ticks(Math.max(100, last?.placed ?? 0));
  const x = (/** @type {number} */ second) => LEFT + (second / span) * (RIGHT - LEFT);
  const y = (/** @type {number} */ count) =>
    BOTTOM - (count / Math.max(...counts)) * (BOTTOM - TOP);

  const parts = [
    ...counts.flatMap((count) => [
      shape('path', { class: 'grid', d: `M${LEFT} ${y(count)}H${RIGHT}` }),
      shape(
        'text',
        { class: 'axis', x: LEFT - 10, y: y(count) + 5, 'text-anchor': 'end' },
        String(count),
      ),
    ]),
    ...ticks(span)
      .filter((second) => second <= span)
      .map((second) =>
        shape(
          'text',
          { class: 'axis', x: x(second), y: BOTTOM + 24, 'text-anchor': 'middle' },
          `${second} s`,
        ),
      ),
    ...marks
      .filter(({ at }) => since(at) >= 0 && since(at) <= span)
      .flatMap(({ at, label }, index) => {
        const top = 2 + (index % 2) * 20;
        return [
          shape('path', { class: 'mark', d: `M${x(since(at))} ${top}V${BOTTOM}` }),
          shape('text', { class: 'mark', x: x(since(at)) + 6, y: top + 13 }, label),
        ];
      }),
  ];
  if (!last) {
    const hint = 'Start the load, then inject faults while it runs';
    parts.push(
      shape(
        'text',
        { class: 'hint', x: (LEFT + RIGHT) / 2, y: 180, 'text-anchor': 'middle' },
        hint,
      ),
    );
    return fill(byId('chart'), ...parts);
  }

  const end = x(since(last.at));
  let labelY = BOTTOM + LINE_HEIGHT;
  // From the lowest line up, so that each label can be lifted clear of the one below.
  for (const name of SERIES.toReversed().toSorted((a, b) => last[a] - last[b])) {
    const line = samples.map((sample) => `L${x(since(sample.at))} ${y(sample[name])}`).join('');
    labelY = Math.min(y(last[name]) + 6, labelY - LINE_HEIGHT);
    parts.push(
      shape('path', {
        class: name,
        d: `M${LEFT} ${BOTTOM}${line}${name === 'waiting' ? `V${BOTTOM}` : ''}`,
      }),
      shape('text', { class: name, x: end + 10, y: labelY }, `${last[name]} ${name}`),
    );
  }
  // Lines first, so that none strikes through a label.
  fill(byId('chart'), ...parts.toSorted((a, b) => a.tagName.localeCompare(b.tagName)));
}
