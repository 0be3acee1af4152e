/** @import { Audit } from '@app/audit' */
/** @import { State } from '../console/console.controller.js' */
/** @import { Fault } from '../console/faults.js' */
import { drawChart } from './chart.js';
import { button, byId, call, el, fill, onSubmit, poll } from './dom.js';

/** @type {Record<Fault, string>} */
const FAULTS = {
  'kill-billing': 'Kill billing',
  'kill-orders': 'Kill orders',
  'pause-connector': 'Pause Debezium',
  'provider-down': 'Provider down',
  'provider-flaky': 'Provider flaky',
  republish: 'Publish all again',
  poison: 'Poison record',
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
  byId('audit').classList.remove('stale');
  fill(
    byId('audit'),
    el('h3', 'Audit'),
    el('p.muted', `${orders} orders, ${pending} open, held against the provider's ledger`),
    ...harms,
    examples[0] && el('p.muted', examples[0]),
  );
}

export function startLoad() {
  let running = false;
  onSubmit('load-form', ({ perSecond, seconds }) =>
    running
      ? call('DELETE', 'console/load')
      : call('POST', 'console/load', { perSecond: Number(perSecond), seconds: Number(seconds) }),
  );
  const switches = new Map(
    Object.entries(FAULTS).map(([name, label]) => [
      name,
      button(label, () => call('POST', `console/faults/${name}`)),
    ]),
  );
  fill(byId('faults'), ...switches.values());

  /** @param {State} state */
  function show({ trouble, load, faults }) {
    running = load.running;
    byId('load-toggle').textContent = running ? 'Stop load' : 'Start load';
    for (const [name, element] of switches) {
      element.ariaPressed = String(faults.some(({ fault, active }) => fault === name && active));
    }
    showHealth(trouble);
    drawChart(
      load,
      faults.map(({ at, fault }) => ({ at, label: FAULTS[fault] })),
    );
  }
  poll(
    700,
    () => call('GET', 'console/state'),
    show,
    (cause) => showHealth({ demo: cause }),
  );
  poll(
    2000,
    () => call('GET', 'audit'),
    showAudit,
    () => byId('audit').classList.add('stale'),
  );
}
