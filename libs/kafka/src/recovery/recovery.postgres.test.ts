import { Database } from '@app/database';
import { defineEvent } from '@app/events';
import { Inbox, InboxModule, inboxSchema, upgradeFrom } from '@app/inbox';
import { OperationsModule } from '@app/service';
import { Controller } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { OPS_TOKEN, ownDataSource, unreachableKafka } from '../../../../test/support/plain-app.js';
import { KafkaModule } from '../kafka.module.js';
import { kafkaSchema } from '../kafka.schema.js';
import { Recoveries } from './recoveries.js';
import { TopicLog } from './topic-log.js';

const sent = (aggregate) =>
  defineEvent({ type: `${aggregate}.sent`, aggregate, schema: z.object({}), key: () => 'key' });

@Controller()
class Handlers {
  @Inbox(sent('parcels'), {
    scope: 'sent',
    intent: () => ({}),
    versions: [upgradeFrom(sent('letters'), (event) => event)],
  })
  handle() {}
}

test('a recovery that runs before the transport listens still stops at a gap in a consumed topic', async () => {
  const module = await Test.createTestingModule({
    imports: [
      await ownDataSource({ schemas: [inboxSchema, kafkaSchema] }),
      OperationsModule.forRoot({ opsToken: OPS_TOKEN }),
      InboxModule.forRoot(),
      KafkaModule.forRoot(await unreachableKafka()),
    ],
    controllers: [Handlers],
  }).compile();
  vi.spyOn(module.get(TopicLog), 'extents').mockImplementation(async (topics) =>
    [...topics].map((topic) => ({ topic, partition: 0, low: 9, high: 9 })),
  );
  await module.get(Database).query(`
    UPDATE database_identity SET identity = 'that of a backup';
    INSERT INTO consumer_positions
    VALUES ('letters.events', 0, 5), ('parcels.events', 0, 5), ('no-longer-read.events', 0, 5)`);
  const app = module.createNestApplication({ logger: false });
  onTestFinished(() => app.close());
  await app.init();

  const outcome = await vi.waitUntil(async () => {
    const [recovery] = (await app.get(Recoveries).list({ limit: 1 })).items;
    return (recovery?.obstacle || recovery?.finishedAt) && recovery;
  }, 30_000);
  expect(outcome).toMatchObject({
    finishedAt: null,
    obstacle: expect.stringMatching(/ in letters.events\/0, parcels.events\/0$/),
  });
});
