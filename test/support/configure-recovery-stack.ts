import { CHAOS_SETTINGS } from '../../tools/chaos/settings.js';
import { startTemporary } from '../../tools/stack/temporary.js';

/** Starts nothing: the upgrade test loads its data first, and each other file calls `stack.up()`. */
export default async function (project) {
  const { stack, dispose } = await startTemporary({
    only: [],
    separateProvider: true,
    adjust(services) {
      // strip:start
      delete services.demo;
      // strip:end
      Object.assign(services.orders.environment, CHAOS_SETTINGS, { REMINDER_AFTER_MS: '10000' });
    },
  });
  project.provide('stack', stack.directory);
  return dispose;
}
