import { parse } from 'dotenv';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { interpolate, type Variables } from './interpolation.js';
import { Advice, ROOT } from './paths.js';

const ASSIGNMENT = /^ *(?:export +)?([\w.-]+)(?: *=|: ) *(.*)$/;

/** dotenv skips a line that it cannot read, and reads some values otherwise than Compose does. */
const REFUSED_VALUES: [RegExp, string][] = [
  [/(?![ \t\u00A0])[\p{C}\p{Z}\uFFFD]/u, 'has a character that is invisible or not UTF-8'],
  [/^(['"])(?!.*\1)/, 'has a quote that is not closed on its line'],
  [/^(['"])(?!(?:(?!\1).)*(?<!\\)\1\s*(#.*)?$)/, 'has text after its closing quote'],
  [/^"[^"]*\\[^n]/, 'has a backslash in double quotes. Use single quotes'],
  [/^`/, 'is in backticks. Use single quotes'],
  [/^(?!['"])[^#]*(?<! )#/, 'has a # that starts no comment for Compose. Put the value in quotes'],
];

/** The shell's variables, and those of `.env` that the shell lacks. */
export function userVariables(): Variables {
  const [file, shell] = [join(ROOT, '.env'), process.env as Variables];
  if (shell.COMPOSE_ENV_FILES) throw new Advice('Only .env is read. Unset COMPOSE_ENV_FILES');
  return existsSync(file) ? readEnvFile(readFileSync(file), shell) : { ...shell };
}

/** Each line means what it means to Compose, or is refused. No message shows a value. */
export function readEnvFile(bytes: Uint8Array, shell: Variables): Variables {
  const variables = { ...shell };
  const lines = new TextDecoder().decode(bytes).split(/\r*\n|\r+$/);
  for (const [index, line] of lines.entries()) {
    try {
      const [name, value] = readLine(line, variables) ?? [];
      if (name && !Object.hasOwn(shell, name)) variables[name] = value!;
    } catch (error) {
      throw new Advice(`.env, line ${index + 1}: ${(error as Error).message}`);
    }
  }
  return variables;
}

function readLine(line: string, variables: Variables): [string, string] | undefined {
  if (line.includes('\0')) throw new Advice('It is in UTF-16. Save the file as UTF-8');
  if (line.includes('\r')) throw new Advice('It ends in CR alone. Save the file with LF or CRLF');
  // Tabs and no-break spaces count as spaces, up to the value.
  const spaced = line.replace(/[\t\u00A0]/g, ' ');
  if (/^ *(#|$)/.test(spaced)) return undefined;
  const [, name, rest] = ASSIGNMENT.exec(spaced) ?? [];
  if (!name) throw new Advice('Expected NAME=value');
  const written = line.slice(line.length - rest!.length);
  const [, fault] = REFUSED_VALUES.find(([pattern]) => pattern.test(written)) ?? [];
  if (fault) throw new Advice(`${name} ${fault}`);

  const { value = '' } = parse(`value=${written}`);
  if (written.startsWith("'")) return [name, value];
  // Compose would warn, and go on with a secret that is cut short.
  const refuse = (): never => {
    throw new Advice(`${name} refers to a variable that is not set. For a $, use single quotes`);
  };
  return [name, interpolate(value, variables, refuse)];
}
