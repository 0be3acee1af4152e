/** @import { Trace } from '../trace/trace.js' */
import { ACTORS } from './actors.js';
import { recall, remember } from './address.js';
import { call, poll, send } from './api.js';
import { button, byId, enable, notify, onSubmit } from './dom.js';
import { showStates } from './states.js';

/** The same form within this time is the same request: a double click, or an impatient one. */
const SAME_REQUEST_MS = 1500;

let orderId = '';
/** An order that has come to rest is read less often. @type {{ trace: Trace | null, until: number }} */
let last = { trace: null, until: 0 };
let request = { form: '', key: '', until: 0 };
/** @type {Promise<unknown>} */
let placing = Promise.resolve();

/** Each actor's buttons, and when each can be pressed. @type {Map<HTMLElement, (trace: Trace) => boolean>} */
const actions = new Map();

/** `crypto.randomUUID` is missing where the console is reached over plain HTTP by another name. */
const newKey = () => `console-${crypto.getRandomValues(new Uint32Array(4)).join('-')}`;

/** @param {string} id */
export function follow(id) {
  last.until = 0;
  if (id === orderId) return;
  orderId = id;
  remember('order', id);
  byId('order-link').setAttribute('href', `?order=${encodeURIComponent(id)}`);
  show(null);
}

/** @param {Trace | null} trace */
function show(trace) {
  showStates(trace);
  for (const [element, isPossible] of actions) enable(element, trace !== null && isPossible(trace));
}

/** @returns {Promise<Trace | null>} */
async function read() {
  const id = orderId;
  if (!id || Date.now() < last.until) return last.trace;
  /** @type {Trace} */
  const trace = await call('GET', `trace/${encodeURIComponent(id)}`);
  if (id !== orderId) return read();
  const atRest =
    !['pending', 'cancelling'].includes(trace.caller.status) &&
    trace.progress.every(({ passed }) => passed);
  last = { trace, until: atRest ? Date.now() + 1500 : 0 };
  return trace;
}

/**
 * As any client should, it keeps a request's key until the request has been answered.
 * @param {Record<string, unknown>} form
 */
async function place(form) {
  if (JSON.stringify(form) !== request.form || Date.now() > request.until)
    request = { form: JSON.stringify(form), key: newKey(), until: Infinity };
  const { price, ...fields } = form;
  const items = [{ sku: 'book', quantity: 1, unitPrice: Math.round(Number(price) * 100) }];
  const order = { ...fields, currency: 'EUR', items };
  /** @type {{ body: { id: string }, replayed: boolean }} */
  const { body, replayed } = await send('POST', 'console/orders', order, request.key);
  request.until = Date.now() + SAME_REQUEST_MS;
  follow(body.id);
  if (replayed)
    notify('That click was a replay. It had the same Idempotency-Key, and got the same order');
}

export function startOrder() {
  onSubmit('order-form', (form) => (placing = placing.catch(() => {}).then(() => place(form))));
  for (const [actor, own] of Object.entries(ACTORS)) {
    for (const { label, route, body, isPossible } of own) {
      const element = button(label, async () => {
        await call('POST', `console/orders/${orderId}/${route}`, body);
        last.until = 0;
      });
      actions.set(element, isPossible);
      byId(actor).append(element);
    }
  }
  follow(recall('order'));
  show(null);
  poll('states', 300, read, show);
}
