/** @import { Audit } from '@app/audit' */
/** @import { State } from '../console/console.controller.js' */
/** @import { Fault, Injection } from '../console/faults.js' */
import { call, poll } from './api.js';
import { drawChart } from './chart.js';
import { button, byId, el, enable, fill, onClick, onSubmit } from './dom.js';

/** @type {Record<Fault, string>} */
const FAULTS = {
  'kill-billing': 'Kill billing',
  'kill-orders': 'Kill orders',
  'pause-connector': 'Pause Debezium',
  'provider-down': 'Provider down',
  'provider-flaky': 'Provider flaky',
  republish: 'Publish all again',
  poison: 'Poison record',
  'handler-fails': 'Handler fails',
};

/** @param {Record<string, string | null>} trouble */
function showHealth(trouble) {
  const lights = Object.entries(trouble).map(([name, cause]) =>
    Object.assign(el(cause ? 'li.bad' : 'li.good', el('b', name), cause && `: ${cause}`), {
      title: cause ?? 'Work is moving',
    }),
  );
  fill(byId('health'), ...lights);
}

/** @param {Audit} audit */
function showAudit({ orders, pending, lost, duplicated, mismatched, examples }) {
  const harms = Object.entries({ lost, duplicated, mismatched }).map(([name, count]) =>
    el(`.figure.${name}.${count > 0 ? 'bad' : 'good'}`, el('strong', String(count)), name),
  );
  fill(
    byId('audit'),
    el('h3', 'Audit'),
    el('p.muted', `${orders} orders, ${pending} open, held against the provider's ledger`),
    ...harms,
    examples[0] && el('p.muted', examples[0]),
  );
}

/** A kill strikes when one of the load's orders reaches its crash point. @param {Injection[]} faults */
function showKills(faults) {
  const latest = new Map(faults.map((injection) => [injection.fault, injection]));
  const lines = [...latest.values()]
    .filter(({ fault, struckAt }) => fault.startsWith('kill-') && struckAt === null)
    .map(({ fault, active }) =>
      active
        ? `${FAULTS[fault]}: waiting for an order to die on.`
        : `${FAULTS[fault]}: it did not die, since no order reached it in time.`,
    );
  byId('kills').textContent = lines.join(' ');
}

export function startLoad() {
  onSubmit('load-form', async ({ perSecond, seconds }) => {
    enable(byId('start-load'), false);
    const plan = { perSecond: Number(perSecond), seconds: Number(seconds) };
    await call('POST', 'console/load', plan).catch((/** @type {unknown} */ error) => {
      enable(byId('start-load'), true);
      throw error;
    });
  });
  onClick(byId('stop-load'), () => call('DELETE', 'console/load'));
  const switches = new Map(
    Object.entries(FAULTS).map(([name, label]) => [
      name,
      button(label, () => call('POST', `console/faults/${name}`)),
    ]),
  );
  fill(byId('faults'), ...switches.values());

  let redraw = () => {};
  new ResizeObserver(() => redraw()).observe(byId('chart'));

  /** @param {State} state */
  function show({ trouble, load, faults }) {
    enable(byId('start-load'), !load.running);
    enable(byId('stop-load'), load.running);
    for (const [name, element] of switches) {
      element.ariaPressed = String(faults.some(({ fault, active }) => fault === name && active));
    }
    showHealth(trouble);
    showKills(faults.filter(({ at }) => at >= load.startedAt));
    const marks = faults.flatMap(({ struckAt: at, fault }) =>
      at ? [{ at, label: FAULTS[fault] }] : [],
    );
    redraw = () => drawChart(load, marks);
    redraw();
  }
  poll(
    'chart',
    700,
    () => call('GET', 'console/state'),
    show,
    (cause) => showHealth({ demo: cause }),
  );
  poll('audit', 2000, () => call('GET', 'audit'), showAudit);
}
