import { resolve } from 'node:path';
import { startTemporary } from '../../tools/stack/temporary.js';

/** `TEST_STACK=.stack npx vitest run FILE` uses the running stack, and saves the start. */
export default async function (project) {
  if (process.env.TEST_STACK) return project.provide('stack', resolve(process.env.TEST_STACK));
  const { stack, dispose } = await startTemporary();
  project.provide('stack', stack.directory);
  return dispose;
}
