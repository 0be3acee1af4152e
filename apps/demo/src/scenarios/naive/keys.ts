import { messageOf } from '@app/service';
import { randomUUID } from 'node:crypto';
import { short } from '../recording.js';
import type { Scenario } from '../scenario.js';
import { charge, chargesFor, newReference } from './sandbox.js';

export const naiveRetry: Scenario = {
  name: 'naive-retry',
  title: 'Retry under a new key',
  summary: 'No reply is taken to mean no charge, and each attempt makes up a key of its own.',
  async play(run) {
    const reference = newReference();
    for (let attempt = 1; attempt <= 3; attempt++) {
      const key = randomUUID(); // Wrong: the key names the attempt, and not the operation.
      try {
        const made = await charge(run, reference, key, 'pm_reply_lost');
        run.step(`Attempt ${attempt}, under key ${short(key)}, succeeds`, made);
        break;
      } catch (error) {
        run.step(`Attempt ${attempt}, under key ${short(key)}, fails: ${messageOf(error)}`);
      }
    }
    run.step('The code saw one success, and believes that it charged once', { reference });
    run.check('Charges at the provider', await chargesFor(run, reference), 2);
    return 'The customer is charged twice';
  },
};

export const naiveExpiredKey: Scenario = {
  name: 'naive-expired-key',
  title: "Trust the provider's key",
  summary: 'The key is stable, and it is the only guard. The provider keeps it for a day.',
  async play(run) {
    const reference = newReference();
    async function handle(what: string): Promise<void> {
      const made = await charge(run, reference, reference); // Wrong: however late it is.
      run.step(`${what} gets charge ${short(made.id)}`, made);
    }

    await handle('The first delivery');
    await handle('A prompt redelivery, under the same key,');
    await run.system.provider.post('/control/expire-keys', { reference });
    run.step('The provider forgets the key, as it does after a day');
    await handle('A late redrive, still under the same key,');
    run.check('Charges at the provider', await chargesFor(run, reference), 2);
    return 'The customer is charged twice';
  },
};
