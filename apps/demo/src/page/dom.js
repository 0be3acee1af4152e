/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Makes an element from `tag.class.class`. Text goes in as text nodes, and never as markup.
 * @param {string} selector
 * @param {Child[]} children
 */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag || 'div');
  element.classList.add(...classes.filter(Boolean));
  fill(element, ...children);
  return element;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} label @param {() => unknown} action */
export function button(label, action) {
  const element = el('button', label);
  element.addEventListener('click', () => void attempt(action));
  return element;
}

/** @param {string} id @param {(fields: Record<string, unknown>) => unknown} action */
export function onSubmit(id, action) {
  const form = /** @type {HTMLFormElement} */ (byId(id));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    void attempt(() => action(Object.fromEntries(new FormData(form))));
  });
}

let hideNotice = 0;

/** Does what the presenter asked, and says why if it cannot. @param {() => unknown} action */
export async function attempt(action) {
  const notice = byId('notice');
  notice.hidden = true;
  try {
    await action();
  } catch (error) {
    notice.textContent = /** @type {Error} */ (error).message;
    notice.hidden = false;
    clearTimeout(hideNotice);
    hideNotice = window.setTimeout(() => (notice.hidden = true), 8000);
  }
}

/**
 * @template Reply
 * @param {string} method @param {string} path @param {object} [body]
 * @returns {Promise<Reply>}
 */
export async function call(method, path, body) {
  const json = body && {
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
  };
  const reply = await fetch(path, { method, ...json }).catch(() => {
    throw new Error('The demo does not answer');
  });
  const parsed = await reply.json();
  if (!reply.ok) throw new Error(parsed.detail);
  return parsed;
}

/**
 * Reads for as long as the page is in view, and shows each change. The slower a reading is, the
 * longer the pause after it, so that an open page never weighs on the stack.
 * @template Reading
 * @param {number} everyMs
 * @param {() => Promise<Reading>} read
 * @param {(reading: Reading) => void} show
 * @param {(cause: string) => void} showFailure
 */
export function poll(everyMs, read, show, showFailure) {
  let shown = '';
  const turn = async () => {
    const began = Date.now();
    try {
      if (document.hidden) return;
      const reading = await read();
      if (shown !== (shown = JSON.stringify(reading))) show(reading);
    } catch (error) {
      shown = '';
      showFailure(/** @type {Error} */ (error).message);
    } finally {
      setTimeout(() => void turn(), Math.max(everyMs, 2 * (Date.now() - began)));
    }
  };
  void turn();
}

/** The end of an ID, with all of it on hover. @param {string | null} id */
export function short(id) {
  return Object.assign(el('code', `…${id?.slice(-8)}`), { title: id ?? '' });
}

/** @param {number} minorUnits @param {string} currency */
export function money(minorUnits, currency) {
  const format = new Intl.NumberFormat('en', { style: 'currency', currency });
  return format.format(minorUnits / 10 ** (format.resolvedOptions().maximumFractionDigits ?? 2));
}
