import { join } from 'node:path';
import type {} from 'vitest';
import type { TestProject } from 'vitest/node';
import { startTemporary } from '../../../tools/stack/temporary.js';
import { startBroker } from './broker.js';

declare module 'vitest' {
  interface ProvidedContext {
    stack: string;
    rabbitmq: string;
  }
}

/** Postgres, the provider, RabbitMQ and this example's build of billing. No Kafka, no Connect. */
export default async function start(project: TestProject): Promise<() => Promise<void>> {
  const { stack, dispose } = await startTemporary({
    only: ['provider'],
    adjust({ billing }) {
      billing!.command = ['node', 'examples/rabbitmq/dist/main.js'];
      billing!.environment.CONNECT_URL = '';
    },
  });
  const starting = startBroker(join(stack.directory, 'rabbitmq'));
  const stop = (): Promise<void> => starting.then((broker) => broker.stop()).then(dispose, dispose);
  try {
    const { url } = await starting;
    await stack.start('billing', { RABBITMQ_URL: url });
    project.provide('stack', stack.directory);
    project.provide('rabbitmq', url);
    return stop;
  } catch (error) {
    await stop();
    throw error;
  }
}
