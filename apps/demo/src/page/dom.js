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

/** Unlike `disabled`, this lets a button keep the keyboard's focus. @param {HTMLElement} element @param {boolean} isEnabled */
export function enable(element, isEnabled) {
  element.ariaDisabled = String(!isEnabled);
}

/** A double click counts once. @param {HTMLElement} element @param {() => unknown} action */
export function onClick(element, action) {
  element.addEventListener('click', ({ detail: clicks }) => {
    if (clicks < 2 && element.ariaDisabled !== 'true') void attempt(action);
  });
}

/** @param {string} label @param {() => unknown} action */
export function button(label, action) {
  const element = el('button', label);
  onClick(element, action);
  return element;
}

/** @param {string} id @param {(fields: Record<string, unknown>) => unknown} action */
export function onSubmit(id, action) {
  const form = /** @type {HTMLFormElement} */ (byId(id));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    if (event.submitter?.ariaDisabled === 'true') return;
    void attempt(() => action(Object.fromEntries(new FormData(form))));
  });
}

let hideNotice = 0;

/** @param {string} text */
export function notify(text) {
  const notice = Object.assign(byId('notice'), { textContent: text, hidden: false });
  clearTimeout(hideNotice);
  hideNotice = window.setTimeout(() => (notice.hidden = true), 8000);
}

/** Does what the presenter asked, and says why if it cannot. @param {() => unknown} action */
async function attempt(action) {
  byId('notice').hidden = true;
  try {
    await action();
  } catch (error) {
    notify(/** @type {Error} */ (error).message);
  }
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
