import { short } from '../recording.js';
import type { Scenario } from '../scenario.js';
import { AMOUNT, charge, chargesFor, emptyTablesAfterwards, newReference } from './sandbox.js';

interface ProviderEvent {
  id: string;
  data: { status: string; amount: number };
}

export const naiveWebhook: Scenario = {
  name: 'naive-webhook',
  title: 'Believe each webhook',
  summary: 'The handler does what each webhook says, as if each came once and in order.',
  async play(run) {
    const { system, database, customerId } = run;
    emptyTablesAfterwards(run);
    const reference = newReference();
    await charge(run, reference, reference, 'pm_pending');
    await system.settle(reference, { kind: 'charge', outcome: 'succeeded' });
    // The provider posts only to billing, so the same events are taken from its list.
    const { items } = await system.provider.get<{ items: ProviderEvent[] }>(
      `/v1/events?reference=${reference}`,
    );

    let status = '';
    async function handle({ data }: ProviderEvent): Promise<void> {
      status = data.status; // Wrong: it may be old news, and it may have come before.
      if (status === 'succeeded')
        await database.query('INSERT INTO naive_ledger VALUES ($1, $2, $3)', [
          customerId,
          reference,
          data.amount,
        ]);
    }

    for (const event of [...items, ...items].toReversed()) {
      await handle(event);
      run.step(`Event ${short(event.id)} says ${event.data.status}, and is believed`, event);
    }
    const [credited] = await database.query<{ sum: number }>(
      'SELECT sum(amount)::int FROM naive_ledger WHERE customer_id = $1',
      [customerId],
    );
    run.check('Charges at the provider', await chargesFor(run, reference), 1);
    run.check('Cents credited', credited?.sum, 2 * AMOUNT);
    run.check('Status', status, 'pending');
    return 'Credited twice, and still pending';
  },
};
