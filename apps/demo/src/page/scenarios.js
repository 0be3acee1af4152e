/** @import { About, Report } from '../scenarios/scenario.js' */
import { recall, remember } from './address.js';
import { call, poll } from './api.js';
import { button, byId, el, enable, fill, onClick } from './dom.js';
import { follow } from './order.js';

/** The latest of each scenario, whoever ran it. @type {Map<string, Report>} */
const reports = new Map();
/** Those that this page has asked for, and that have not answered. @type {Set<string>} */
const awaited = new Set();
/** The chosen scenario, after its naive twin if it has one. @type {About[]} */
let chosen = [];

/** @param {string} name */
const isRunning = (name) => awaited.has(name) || reports.get(name)?.verdict === null;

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
      isRunning(name) && el('li.muted', el('time', el('span.spinner')), 'Running'),
    ),
    report?.verdict
      ? verdict(report)
      : el(
          '.verdict.idle',
          el(
            'p.muted',
            isRunning(name) ? 'The verdict follows' : 'Press Run, and the ledgers give the verdict',
          ),
        ),
    el('footer', el('code', curl), copy),
  );
  article.dataset.name = name;
  return article;
}

/** @param {unknown[]} values */
const listed = (values) =>
  values.length > 3 && new Set(values).size === 1
    ? `${String(values[0])}, all ${values.length}`
    : values.join(', ');

/** @param {Report} report */
function verdict({ ok, kind, verdict, checks }) {
  const [tone, label] = !ok
    ? ['failed', 'Failed']
    : kind === 'naive'
      ? ['bad', 'Damage']
      : ['good', 'Held'];
  const figures = checks.map(({ name, actual }) =>
    el('li', `${name} `, el('b', listed([actual].flat()))),
  );
  return el(`.verdict.${tone}`, el('strong', `${label}: ${verdict}`), el('ul', ...figures));
}

function show() {
  fill(byId('reports'), ...chosen.map(card));
  byId('run').textContent = chosen.length > 1 ? 'Run both' : 'Run';
  enable(byId('run'), !chosen.some(({ name }) => isRunning(name)));
}

/** A scenario's newest order is followed, unless it is from a run that had ended. @param {Report} report */
function take(report) {
  const [last, id] = [reports.get(report.name), report.orderIds.at(-1)];
  const isNews = last !== undefined || awaited.has(report.name) || report.verdict === null;
  if (id && id !== last?.orderIds.at(-1) && isNews) follow(id);
  reports.set(report.name, report);
}

/** The POST answers at the end. Meanwhile, the report is polled as it grows. @param {About} scenario */
async function run({ name }) {
  reports.delete(name);
  awaited.add(name);
  show();
  try {
    take(await call('POST', `scenarios/${name}`));
  } finally {
    awaited.delete(name);
    show();
  }
}

/** @param {Report[]} latest */
function showLatest(latest) {
  // A verdict that comes while a POST is awaited may be that of the run before.
  for (const report of latest) if (!(awaited.has(report.name) && report.verdict)) take(report);
  show();
}

export async function startScenarios() {
  /** @type {{ items: About[] }} */
  const { items } = await call('GET', 'scenarios');
  const choices = new Map(
    items
      .filter(({ kind, twin }) => kind === 'protected' || !twin)
      .map(({ name, title }) => {
        const choice = button(title, () => {
          remember('scenario', name);
          choose(name);
        });
        return [name, Object.assign(choice, { title: name })];
      }),
  );
  /** @param {string} wanted */
  function choose(wanted) {
    const { name: found } = items.find(({ name }) => name === wanted) ?? items[0] ?? {};
    chosen = items.filter(({ name, twin }) => name === found || twin === found);
    for (const [name, choice] of choices)
      choice.ariaPressed = String(chosen.some((each) => each.name === name));
    show();
  }
  fill(byId('choices'), ...choices.values());
  choose(recall('scenario'));
  onClick(byId('run'), () => Promise.all(chosen.map(run)));
  poll('reports', 300, () => call('GET', `console/reports/${chosen[0]?.name}`), showLatest);
}
