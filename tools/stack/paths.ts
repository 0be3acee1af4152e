import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** A failure whose message says what to do. It is printed without a stack. */
export class Advice extends Error {}

export function progress(line: string): void {
  console.error(line);
}
