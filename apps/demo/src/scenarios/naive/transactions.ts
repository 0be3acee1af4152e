import { MINUTE, SECOND } from '@app/service';
import { randomUUID } from 'node:crypto';
import { short } from '../recording.js';
import type { Scenario } from '../scenario.js';
import { charge, chargesFor, newReference, Topic } from './sandbox.js';

export const naiveKafkaTransaction: Scenario = {
  name: 'naive-kafka-transaction',
  title: 'Charge in a Kafka transaction',
  summary: 'An abort takes back the records. It cannot take back an HTTP call.',
  async play(run) {
    const reference = newReference();
    const topic = await Topic.open<{ chargeId: string }>(run);
    const read = await topic.reader();
    const producer = await topic.producer({ transactionalId: topic.name, maxInFlightRequests: 1 });

    async function handle(ending: 'abort' | 'commit'): Promise<string> {
      const transaction = await producer.transaction();
      // Wrong: it counts on the transaction to make this happen once, and so has no stable key.
      const made = await charge(run, reference, randomUUID());
      await transaction.send(topic.record({ chargeId: made.id }));
      await transaction[ending]();
      run.step(
        `A transaction makes charge ${short(made.id)}, writes its record, and ${ending}s`,
        made,
      );
      return made.id;
    }

    await handle('abort');
    const committed = await handle('commit');
    const records = await read(1);
    run.step(
      `A read_committed reader sees ${records.length} record: in Kafka, it is exactly once`,
      records,
    );
    run.check('Records', records.length, 1);
    run.check('It is the committed one', records[0]?.chargeId === committed, true);
    run.check('Charges at the provider', await chargesFor(run, reference), 2);
    return 'One record, two charges';
  },
};

/** Short, for the audience's sake. Kafka's clients default to a minute. */
const TIMEOUT_MS = 5 * SECOND;

export const hangingTransaction: Scenario = {
  name: 'hanging-transaction',
  title: 'A transaction hangs',
  summary:
    'One open transaction holds up every read_committed reader of its partition, until it times out.',
  async play(run) {
    const topic = await Topic.open<{ from: string }>(run);
    const [readCommitted, readAll] = [
      await topic.reader(),
      await topic.reader({ readUncommitted: true }),
    ];
    const bystander = await topic.producer();
    const hanging = await topic.producer({
      transactionalId: topic.name,
      transactionTimeout: TIMEOUT_MS,
      maxInFlightRequests: 1,
    });

    const transaction = await hanging.transaction();
    const began = Date.now();
    await transaction.send(topic.record({ from: 'the transaction' }));
    run.step(
      `A producer writes a record in a transaction, and hangs. Its timeout is ${TIMEOUT_MS} ms`,
    );
    await bystander.send(topic.record({ from: 'a bystander' }));
    const { end, lastStable } = await run.broker.scan(topic.name, run.customerId, began - MINUTE);
    run.step(
      `A bystander writes behind it. The log ends at ${end}, but is stable only up to ${lastStable}`,
      { end, lastStable },
    );
    const all = await readAll(2);
    run.step(`A read_uncommitted reader has both after ${all[1]!.at - began} ms`, all);

    const committed = await readCommitted(1);
    const heldMs = committed[0]!.at - began;
    run.step(
      `The broker aborts it, and a read_committed reader is let go after ${heldMs} ms`,
      committed,
    );
    run.check('Records held back', end - lastStable, 2);
    // With a second to spare, since the broker times it by its own clock.
    run.check('Held until the timeout', heldMs > TIMEOUT_MS - SECOND, true);
    run.check(
      'Delivered',
      committed.map(({ from }) => from),
      ['a bystander'],
    );
    return `An innocent record waited ${(heldMs / SECOND).toFixed(1)} s`;
  },
};
