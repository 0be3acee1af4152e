import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** A failure whose message says what to do. It is printed without a stack. */
export class Advice extends Error {}

/** Runs a command's work, and reports its failure. */
export async function exitOnFailure(work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    console.error(error instanceof Advice ? error.message : error);
    process.exit(1);
  }
}

export function progress(line: string): void {
  console.error(line);
}
