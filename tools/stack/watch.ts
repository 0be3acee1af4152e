import { execa } from 'execa';
import { hash } from 'node:crypto';
import { readFileSync, watchFile } from 'node:fs';
import { join } from 'node:path';
import { ROOT, progress } from './paths.js';
import type { Stack } from './stack.js';

/**
 * Keeps the bundles up to date, restarts each service whose bundle has changed, and shows the logs.
 * A change to a library thus restarts the services that use it, and a change to a test none.
 */
export function watch(stack: Stack, signal: AbortSignal): void {
  const options = { cwd: ROOT, preferLocal: true, cancelSignal: signal, reject: false };
  const logs = stack.apps.map((name) => stack.process(name).log);
  void execa('tail', ['-n0', '-F', ...logs], { ...options, stdout: 'inherit' });
  void execa(
    'nest',
    ['build', '--all', '--watch', '--silent', '--rspackPath=tools/stack/rspack.watch.cjs'],
    {
      ...options,
      stdio: ['ignore', 'inherit', 'inherit'],
    },
  );

  for (const name of stack.apps) {
    const bundle = join(ROOT, stack.script(name));
    const contents = (): string => hash('sha256', readFileSync(bundle));
    let [running, restarting] = [contents(), Promise.resolve()];
    const restart = async (): Promise<void> => {
      const built = contents();
      if (built === running) return;
      running = built;
      // A service that was stopped stays stopped: `nest start` may be running in its place.
      if ((await stack.process(name).state()) === 'stopped') return;
      progress(`Restarting ${name}`);
      await stack.stop(name);
      if (!signal.aborted) await stack.launch(name);
    };
    watchFile(bundle, { interval: 200 }, () => {
      restarting = restarting.then(restart).catch((error: Error) => progress(error.message));
    });
  }
}
