import type { Connect } from '@app/outbox';
import {
  finding,
  OpsController,
  Replies,
  Report,
  report,
  SECOND,
  type Finding,
} from '@app/service';
import { Get } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import { CONSUMER_OPTIONS, RUN_OPTIONS } from '../consumer/group-member.js';
import { OwnOutbox } from '../own-outbox.js';
import { KafkaAdmin } from './kafka-admin.js';
import { Unknown } from './live-settings.js';
import {
  judgeConsumer,
  judgeProducer,
  judgeReplication,
  judgeTopic,
  judgeTransactionTimeout,
  type Settings,
} from './requirements.js';
import { Topics } from './topics.js';
import { Watermarks } from './watermarks.js';

const TRANSACTION_LOG = '__transaction_state';

/** A healthy producer's transaction is over well within this. */
const PATIENCE_MS = SECOND;

@OpsController('kafka')
export class KafkaReportController {
  constructor(
    private readonly admin: KafkaAdmin,
    private readonly topics: Topics,
    private readonly watermarks: Watermarks,
    private readonly outbox: OwnOutbox,
  ) {}

  @Get()
  @Replies(200, Report, "Hold Kafka's live settings against what the guarantees need")
  read(): Promise<Report> {
    const connect = this.outbox.find()?.connect;
    const inspections = {
      ...(connect && {
        producer: async () => judgeProducer(await ask(connect, 'config')),
        'published topics': async () => this.inspectTopics(await this.published(connect)),
      }),
      consumer: async () => judgeConsumer(CONSUMER_OPTIONS, RUN_OPTIONS),
      'consumed topics': () => this.inspectTopics(this.topics.names),
      transactions: () => this.inspectTransactions(),
    };
    return report(new Map(Object.entries(inspections)));
  }

  /** Connect lists a topic once it has written to it. Heartbeats are not events. */
  private async published(connect: Connect): Promise<string[]> {
    const written = await ask<Record<string, { topics: string[] }>>(connect, 'topics');
    return Object.values(written)
      .flatMap(({ topics }) => topics)
      .filter((topic) => topic.endsWith('.events') && !this.topics.names.includes(topic));
  }

  private async inspectTopics(names: string[]): Promise<Finding[]> {
    const replicas = await this.replicas();
    const findings = names.map(async (topic) => {
      const settings = await this.topics.settingsOf(topic);
      if (!settings) throw new Error(`${topic} does not exist`);
      const count = replicas.get(topic);
      const judged = judgeTopic(topic, count ?? hidden(topic), settings);
      return count ? [...judged, await this.inspectGap(topic)] : judged;
    });
    return (await Promise.all(findings)).flat();
  }

  /** Every transaction opens a gap for a moment. Only one that stays open holds readers back. */
  private async inspectGap(topic: string): Promise<Finding> {
    let held = (await this.watermarks.read(topic)).filter(({ gap }) => gap > 0);
    if (held.length > 0) {
      await sleep(PATIENCE_MS);
      const before = new Map(
        held.map(({ partition, highWatermark }) => [partition, highWatermark]),
      );
      held = (await this.watermarks.read(topic)).filter(
        ({ partition, lastStable }) => lastStable < (before.get(partition) ?? 0),
      );
    }
    return finding(held.length === 0, {
      name: `last stable offset gap of ${topic}`,
      expected: `0 within ${PATIENCE_MS / SECOND} s`,
      actual:
        held.map(({ gap, partition }) => `${gap} in partition ${partition}`).join(', ') || '0',
      remedy: 'A transaction is open. Restart its producer, or wait for its timeout',
    });
  }

  private async inspectTransactions(): Promise<Finding[]> {
    const broker = await this.topics.settingsOf();
    // The first transaction creates the log. From then on, the broker's settings do not change it.
    const log = await this.topics.settingsOf(TRANSACTION_LOG);
    const replicas = log
      ? ((await this.replicas()).get(TRANSACTION_LOG) ?? hidden(TRANSACTION_LOG))
      : broker.number('transaction.state.log.replication.factor');
    const inSync =
      log?.number('min.insync.replicas') ?? broker.number('transaction.state.log.min.isr');
    return [
      ...judgeReplication('the transaction log', replicas, inSync),
      judgeTransactionTimeout(broker),
    ];
  }

  /** By topic, of its least replicated partition. */
  private async replicas(): Promise<Map<string, number>> {
    // Asked about some topics only, kafkajs forgets the others, under calls that are using them.
    const { topics } = await this.admin.use((admin) => admin.fetchTopicMetadata());
    return new Map(
      topics.map(({ name, partitions }) => [
        name,
        Math.min(...partitions.map(({ replicas }) => replicas.length)),
      ]),
    );
  }
}

function hidden(topic: string): Unknown {
  return new Unknown(`The broker does not list ${topic}. That needs Describe on it`);
}

async function ask<Reply = Settings>(connect: Connect, route: string): Promise<Reply> {
  if (!connect.config.CONNECT_URL) throw new Error('CONNECT_URL is not set');
  const reply = await connect.call<Reply>('GET', route);
  if (!reply) throw new Error(`${connect.connector} is not registered in Kafka Connect`);
  return reply;
}
