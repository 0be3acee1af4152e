import { byId } from './dom.js';

/** The demo has answered, and said no. */
class Refusal extends Error {}

/**
 * @template Body
 * @param {string} method @param {string} path @param {object} [body] @param {string} [key]
 * @returns {Promise<{ body: Body, replayed: boolean }>}
 */
export async function send(method, path, body, key) {
  const headers = {
    ...(body && { 'content-type': 'application/json' }),
    ...(key && { 'idempotency-key': key }),
  };
  const reply = await fetch(path, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error('The demo does not answer');
  });
  const parsed = await reply.json();
  if (!reply.ok) throw new (reply.status < 500 ? Refusal : Error)(parsed.detail);
  return { body: parsed, replayed: reply.headers.has('idempotent-replayed') };
}

/**
 * @template Body
 * @param {string} method @param {string} path @param {object} [body]
 * @returns {Promise<Body>}
 */
export async function call(method, path, body) {
  return /** @type {Body} */ ((await send(method, path, body)).body);
}

/**
 * Reads for as long as the page is in view, and shows each change. The slower a reading is, the
 * longer the pause after it, so that an open page never weighs on the stack. While it cannot read,
 * the part of the page that it feeds says why.
 * @template Reading
 * @param {string} partId
 * @param {number} everyMs
 * @param {() => Promise<Reading>} read
 * @param {(reading: Reading) => void} show
 * @param {(cause: string) => void} [showFailure]
 */
export function poll(partId, everyMs, read, show, showFailure) {
  const part = byId(partId);
  const outage = /** @type {HTMLElement} */ (part.nextElementSibling);
  let [shown, readAt] = ['', new Date()];
  const turn = async () => {
    const began = Date.now();
    try {
      if (document.hidden) return;
      const reading = await read();
      if (shown !== (shown = JSON.stringify(reading))) show(reading);
      [outage.hidden, readAt] = [true, new Date()];
    } catch (error) {
      const { message } = /** @type {Error} */ (error);
      const since = `Not updated since ${readAt.toLocaleTimeString()}. `;
      outage.textContent = `${error instanceof Refusal ? '' : since}${message}`;
      [outage.hidden, shown] = [false, ''];
      showFailure?.(message);
    } finally {
      setTimeout(() => void turn(), Math.max(everyMs, 2 * (Date.now() - began)));
    }
  };
  void turn();
}
