import { afterEach } from 'vitest';
import { provider, stack } from './system.js';

// So that one failed test does not fail all that follow it.
afterEach(async ({ task }) => {
  if (task.result?.state !== 'fail') return;
  await stack.up(stack.names.filter((name) => !/-\d$/.test(name)));
  await provider.send('DELETE', '/control');
});
