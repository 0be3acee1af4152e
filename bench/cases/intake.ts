import { auditIntake } from '../harness/audit.js';
import { chosen } from '../harness/contest.js';
import { Deployment, PAIRS } from '../harness/deployment.js';
import { until, type Lab } from '../harness/lab.js';
import { CONNECTIONS, floodWindows } from '../harness/load.js';
import { place } from '../harness/orders.js';
import { published } from '../harness/pipeline.js';
import { TABLES } from '../ratios.js';

/** The order service with its connector, and no billing behind it. */
export async function intake(lab: Lab): Promise<void> {
  for (const contender of chosen(lab, 'ours', 'textbook')) {
    await Deployment.run(lab, { orders: PAIRS[contender].orders }, async (deployment) => {
      for (const connections of [CONNECTIONS, 1]) {
        const client = deployment.client(connections);
        const windows = await floodWindows(deployment, client, () => place(deployment, client), {
          isWarm: connections === 1,
        });
        const column = `A second, at ${connections} connection${connections > 1 ? 's' : ''}`;
        lab.results.addRate(TABLES.intake, contender, column, windows);
        await until(
          'the connector',
          async () => (await published(lab)) >= deployment.accepted.length,
        );
      }
      await auditIntake(deployment);
    });
  }
}
