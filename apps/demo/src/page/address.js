// The address holds what the page is looking at, so that a reload or a link comes back to it.

/** @typedef {'order' | 'scenario'} Name */

/** @param {Name} name */
export const recall = (name) => new URLSearchParams(location.search).get(name)?.trim() ?? '';

/** @param {Name} name @param {string} value */
export function remember(name, value) {
  const url = new URL(location.href);
  url.searchParams.set(name, value);
  history.replaceState(null, '', url);
}
