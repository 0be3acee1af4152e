import { SECOND } from '@app/service';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../system/until.js';
import type { Scenario } from '../scenario.js';
import { charge, chargesFor, newReference, Topic } from './sandbox.js';

const RETRY_MS = 500;
/** The handler is fixed after this many failures. Until someone fixes a real one, it never ends. */
const FAILURES = 5;

export const naiveBlockingRetry: Scenario = {
  name: 'naive-blocking-retry',
  title: 'Retry in place',
  summary: 'The consumer retries a record until it works, and reads nothing else meanwhile.',
  async play(run) {
    const topic = await Topic.open<{ orderId: string }>(run);
    const [unlucky, ...others] = [newReference(), newReference(), newReference(), newReference()];
    let [broken, failures] = [true, 0];

    async function handle({ orderId }: { orderId: string }): Promise<void> {
      // Wrong: the record holds its partition for as long as it fails.
      while (broken && orderId === unlucky) {
        failures++;
        await sleep(RETRY_MS);
      }
      await charge(run, orderId, orderId);
    }

    const [producer, read] = [await topic.producer(), await topic.reader({ handle })];
    run.afterwards(async () => (broken = false));
    for (const orderId of [unlucky, ...others]) await producer.send(topic.record({ orderId }));
    const sentAt = Date.now();
    run.step(`${others.length} good orders stand behind one on which the handler fails`);
    await until('the retries', () => failures >= FAILURES);
    const charged = await Promise.all(others.map((orderId) => chargesFor(run, orderId)));
    run.step(
      `After ${failures} attempts, the provider has charged ${charged.filter(Boolean).length} of them`,
    );

    broken = false;
    const handled = await read(1 + others.length);
    const waitedMs = handled[1]!.at - sentAt;
    run.step('The handler is fixed, and only now does the partition move', handled);
    run.check('Charges for the others meanwhile', charged, [0, 0, 0]);
    return `${others.length} good orders waited ${(waitedMs / SECOND).toFixed(1)} s`;
  },
};
