import { Advice } from './paths.js';

export type Variables = Record<string, string>;

const REFERENCE = /\$(?:\$|([a-z_]\w*)|\{)/i;
const BRACED = /^([a-z_]\w*)(?:(:?)([-+?])(.*))?$/i;

/**
 * Replaces variables as Compose does: `$A`, `${A}`, `${A:-default}`, `${A:+other}` and
 * `${A:?error}`, those three without the colon, one inside another, and the escape `$$`.
 * @param ifUnset Gives the value of a variable that is not set and has no default.
 */
export function interpolate(
  text: string,
  variables: Variables,
  ifUnset: (name: string) => string,
): string {
  const match = REFERENCE.exec(text);
  if (!match) return text;
  const expand = (part: string): string => interpolate(part, variables, ifUnset);
  const [before, rest] = [text.slice(0, match.index), text.slice(match.index + match[0].length)];
  if (match[0] === '$$') return `${before}$${expand(rest)}`;

  const end = match[1] ? -1 : closingBrace(rest);
  const [, name, colon, operator, word = ''] = BRACED.exec(match[1] ?? rest.slice(0, end)) ?? [];
  if (!name) throw new Advice('A ${…} is malformed. For a dollar sign, write $$');
  const given = Object.hasOwn(variables, name) ? variables[name] : undefined;
  const value = colon && given === '' ? undefined : given;

  function replacement(): string {
    if (operator === '+') return value === undefined ? '' : expand(word);
    if (value !== undefined) return value;
    if (operator === '?') throw new Advice(`${name} must be set. ${expand(word)}`.trim());
    return operator === '-' ? expand(word) : ifUnset(name!);
  }
  return before + replacement() + expand(rest.slice(end + 1));
}

/** 0 if there is none, or if a brace opens anything but a variable. */
function closingBrace(text: string): number {
  let depth = 1;
  for (const { 0: token, index } of text.matchAll(/\$\$|\$?\{|\}/g)) {
    if (token === '{') break;
    if (token === '${') depth++;
    if (token === '}' && --depth === 0) return index;
  }
  return 0;
}
