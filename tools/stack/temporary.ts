import { spawnSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './paths.js';
import { Stack } from './stack.js';
import type { StackOptions } from './state.js';

export interface Temporary {
  stack: Stack;
  /** Keeps the logs in .cache/logs, then kills everything and deletes the data. */
  dispose: () => Promise<void>;
}

/** Starts a stack of its own, or some of its services. Ctrl-C and SIGTERM take it down too. */
export async function startTemporary(
  options: StackOptions & { only?: string[] } = {},
): Promise<Temporary> {
  const stack = await Stack.temporary(options);
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'];
  const interrupted = (): void => void dispose().finally(() => process.exit(130));
  // Vitest handles those signals too, and exits before `dispose` has finished.
  const exiting = (): void =>
    void spawnSync(process.execPath, ['--import=tsx', 'tools/stack/destroy.ts', stack.directory], {
      cwd: ROOT,
    });
  let disposing: Promise<void> | undefined;
  const dispose = (): Promise<void> =>
    (disposing ??= (async () => {
      const filter = (path: string): boolean => path === stack.directory || path.endsWith('.log');
      cpSync(stack.directory, join(ROOT, '.cache/logs'), { recursive: true, filter });
      await stack.destroy();
      process.off('exit', exiting);
      for (const signal of signals) process.off(signal, interrupted);
    })());
  for (const signal of signals) process.on(signal, interrupted);
  process.on('exit', exiting);
  await stack.up(options.only).catch(async (error: unknown) => {
    await dispose();
    throw error;
  });
  return { stack, dispose };
}
