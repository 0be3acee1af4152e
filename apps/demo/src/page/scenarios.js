/** @import { About, Report } from '../scenarios/scenario.js' */
import { attempt, button, byId, call, el, fill } from './dom.js';
import { follow } from './order.js';

/** @type {Map<string, Report>} */
const reports = new Map();
/** @type {Set<string>} */
const running = new Set();
/** The chosen scenario, after its naive twin if it has one. @type {About[]} */
let chosen = [];

/** @param {About} scenario */
function card({ name, title, kind, summary }) {
  const report = reports.get(name);
  const curl = `curl -X POST ${location.origin}/scenarios/${name}`;
  const copy = button('Copy', async () => {
    await navigator.clipboard.writeText(curl);
    copy.textContent = 'Copied';
  });
  const steps = (report?.steps ?? []).map(({ atMs, text }) =>
    el('li', el('time', `${(atMs / 1000).toFixed(1)} s`), text),
  );
  const article = el(
    `article.card.${kind}`,
    el('h3', el('span.tag', kind), title),
    el('p.muted', summary),
    el(
      'ol.steps',
      ...steps,
      running.has(name) && el('li.muted', el('time', el('span.spinner')), 'Running'),
    ),
    report?.verdict
      ? verdict(report)
      : el(
          '.verdict.idle',
          el(
            'p.muted',
            running.has(name)
              ? 'The verdict follows'
              : 'Press Run, and the ledgers give the verdict',
          ),
        ),
    el('footer', el('code', curl), copy),
  );
  article.dataset.name = name;
  return article;
}

/** @param {Report} report */
function verdict({ ok, kind, verdict, checks }) {
  const [tone, label] = !ok
    ? ['failed', 'Failed']
    : kind === 'naive'
      ? ['bad', 'Damage']
      : ['good', 'Held'];
  const figures = checks.map(({ name, actual }) =>
    el('li', `${name} `, el('b', [actual].flat().join(', '))),
  );
  return el(`.verdict.${tone}`, el('strong', `${label}: ${verdict}`), el('ul', ...figures));
}

function show() {
  fill(byId('reports'), ...chosen.map(card));
  byId('run').textContent = chosen.length > 1 ? 'Run both' : 'Run';
  byId('run').toggleAttribute(
    'disabled',
    chosen.some(({ name }) => running.has(name)),
  );
}

/** @param {Report} report */
function take(report) {
  const [last, id] = [reports.get(report.name), report.orderIds.at(-1)];
  if (id && id !== last?.orderIds.at(-1)) follow(id);
  reports.set(report.name, report);
}

/** The POST answers at the end. Meanwhile, the report is read as it grows. @param {About} scenario */
async function run({ name }) {
  reports.delete(name);
  running.add(name);
  show();
  const peek = async () => {
    /** @type {Report} */
    const report = await call('GET', `scenarios/${name}`);
    if (
      !running.has(name) ||
      report.verdict ||
      report.steps.length === reports.get(name)?.steps.length
    )
      return;
    take(report);
    show();
  };
  const timer = setInterval(() => void peek().catch(() => {}), 300);
  try {
    take(await call('POST', `scenarios/${name}`));
  } finally {
    clearInterval(timer);
    running.delete(name);
    show();
  }
}

export async function startScenarios() {
  /** @type {{ items: About[] }} */
  const { items } = await call('GET', 'scenarios');
  const choices = items
    .filter(({ kind, twin }) => kind === 'protected' || !twin)
    .map((scenario) => {
      const choice = button(scenario.title, () => {
        chosen = items.filter(({ name }) => name === scenario.name || name === scenario.twin);
        for (const each of choices) each.ariaPressed = String(each === choice);
        show();
      });
      choice.title = scenario.name;
      return choice;
    });
  fill(byId('choices'), ...choices);
  choices[0]?.click();
  byId('run').addEventListener('click', () => void attempt(() => Promise.all(chosen.map(run))));
}
