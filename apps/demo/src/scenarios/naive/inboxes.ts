import type { Transaction } from '@app/database';
import { randomUUID } from 'node:crypto';
import { until } from '../../system/until.js';
import { short } from '../recording.js';
import type { Run } from '../run.js';
import type { Scenario } from '../scenario.js';
import { AMOUNT, emptyTablesAfterwards, Topic } from './sandbox.js';

interface Placed {
  eventId: string;
  operationId: string;
}

/** Passes events through Kafka, and returns them as a consumer gets them. */
async function deliver(run: Run, ...events: Placed[]): Promise<Placed[]> {
  emptyTablesAfterwards(run);
  const topic = await Topic.open<Placed>(run);
  const [producer, read] = [await topic.producer(), await topic.reader()];
  for (const event of events) await producer.send(topic.record(event));
  return read(events.length);
}

async function invoice(run: Run, tx: Transaction, { operationId }: Placed): Promise<void> {
  await tx.query('INSERT INTO naive_ledger VALUES ($1, $2, $3)', [
    run.customerId,
    operationId,
    AMOUNT,
  ]);
}

async function checkInvoicedTwice(run: Run): Promise<void> {
  const entries = await run.database.query<{ amount: number }>(
    'SELECT amount FROM naive_ledger WHERE customer_id = $1',
    [run.customerId],
  );
  run.check('Ledger entries', entries.length, 2);
  run.check(
    'Cents invoiced',
    entries.reduce((sum, { amount }) => sum + amount, 0),
    2 * AMOUNT,
  );
}

export const naiveCheckThenInsert: Scenario = {
  name: 'naive-check-then-insert',
  title: 'Check, then insert',
  summary: 'Two workers each look for the operation before they apply it. Both find nothing.',
  async play(run) {
    const operationId = randomUUID();
    const event = { eventId: randomUUID(), operationId };
    const copies = await deliver(run, event, event);
    run.step('Two workers each take a copy of one event', copies);

    let checked = 0;
    async function handle(copy: Placed, worker: number): Promise<void> {
      await run.database.transaction(async (tx) => {
        // Wrong: a row that is not there cannot be locked, so this keeps nobody out.
        const seen = await tx.query('SELECT FROM naive_ledger WHERE operation_id = $1', [
          operationId,
        ]);
        run.step(
          `Worker ${worker + 1} looks, inside a transaction, and finds ${seen.length} entries`,
        );
        checked++;
        await until('the other worker', () => checked === copies.length); // The race, made certain.
        if (seen.length === 0) await invoice(run, tx, copy);
      });
      run.step(`Worker ${worker + 1} commits`);
    }

    await Promise.all(copies.map(handle));
    await checkInvoicedTwice(run);
    return 'One operation, invoiced twice';
  },
};

export const naiveEventIdInbox: Scenario = {
  name: 'naive-event-id-inbox',
  title: 'Deduplicate by event ID',
  summary: 'The inbox is atomic, but its key names the message and not the business action.',
  async play(run) {
    const operationId = randomUUID();
    const [first, second] = [
      { eventId: randomUUID(), operationId },
      { eventId: randomUUID(), operationId },
    ];
    const events = await deliver(run, first, first, second);

    const handle = (event: Placed): Promise<boolean> =>
      run.database.transaction(async (tx) => {
        const claimed = await tx.query(
          'INSERT INTO naive_inbox VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1',
          [run.customerId, event.eventId], // Wrong: it should be the operation ID.
        );
        if (claimed.length > 0) await invoice(run, tx, event);
        return claimed.length > 0;
      });

    for (const event of events) {
      const outcome = (await handle(event)) ? 'is applied' : 'is skipped as a duplicate';
      run.step(
        `Event ${short(event.eventId)}, for operation ${short(operationId)}, ${outcome}`,
        event,
      );
    }
    await checkInvoicedTwice(run);
    return 'One operation, invoiced twice';
  },
};
