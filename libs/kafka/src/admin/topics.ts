import { liveGauge } from '@app/service';
import { Injectable } from '@nestjs/common';
import { DiscoveryService, MetadataScanner } from '@nestjs/core';
import kafkajs from 'kafkajs';
import { z } from 'zod';
import { subscribedTopics } from '../consumer/subscriptions.js';
import { NO_SUCH_TOPIC, refusalOf } from '../client/errors.js';
import { KafkaAdmin } from './kafka-admin.js';
import { LiveSettings, Unknown } from './live-settings.js';

/** The most replicas that can consume a topic. The connector's configuration says the same. */
const PARTITIONS = 6;

export const Position = z.object({ topic: z.string(), partition: z.int(), offset: z.string() });
export type Position = z.output<typeof Position>;

export const Progress = z.object({
  topic: z.string(),
  partition: z.int(),
  committed: z.int().meta({ description: 'The next offset that the group will read' }),
  end: z.int().meta({ description: 'The last stable offset: as far as the group can read' }),
  lag: z.int(),
});
export type Progress = z.output<typeof Progress>;

/** A partition's first offset, the offset after its last record, and the group's own. */
export interface Extent {
  topic: string;
  partition: number;
  low: number;
  high: number;
  /** Negative if the group has none. */
  group: number;
}

/** The topics that this service consumes. */
@Injectable()
export class Topics {
  readonly names: string[];

  constructor(
    private readonly admin: KafkaAdmin,
    discovery: DiscoveryService,
    scanner: MetadataScanner,
  ) {
    this.names = subscribedTopics(discovery, scanner);
    liveGauge('kafka_consumer_lag', 'Records not yet committed', ['topic', 'partition'], async () =>
      (await this.progress()).map(({ topic, partition, lag }) => ({
        topic,
        partition,
        value: lag,
      })),
    );
  }

  /** Replication is the broker's default. */
  createMissing(): Promise<void> {
    return this.admin.use(async (admin) => {
      const existing = await admin.listTopics();
      const topics = this.names
        .filter((topic) => !existing.includes(topic))
        .map((topic) => ({ topic, numPartitions: PARTITIONS }));
      if (topics.length > 0) await admin.createTopics({ topics, waitForLeaders: false });
    });
  }

  extents(): Promise<Extent[]> {
    const groupId = this.admin.config.KAFKA_GROUP_ID;
    return this.admin.use(async (admin) => {
      const byTopic = await admin.fetchOffsets({ groupId, topics: this.names });
      const extents = byTopic.map(async ({ topic, partitions }) =>
        (await admin.fetchTopicOffsets(topic)).map(({ partition, low, high }) => {
          const group = Number(
            partitions.find((each) => each.partition === partition)?.offset ?? -1,
          );
          return { topic, partition, low: Number(low), high: Number(high), group };
        }),
      );
      return (await Promise.all(extents)).flat();
    });
  }

  async progress(): Promise<Progress[]> {
    return (await this.extents()).map(({ topic, partition, low, high, group }) => {
      const committed = Math.max(group, low);
      return { topic, partition, committed, end: high, lag: Math.max(0, high - committed) };
    });
  }

  /** The first record of each partition, or its first since a time. */
  positionsAt(time: Date | undefined): Promise<Position[]> {
    return this.admin.use(async (admin) => {
      const positions = this.names.map(async (topic) => {
        const found = await admin.fetchTopicOffsetsByTimestamp(topic, time?.getTime() ?? 0);
        return found.map(({ partition, offset }) => ({ topic, partition, offset }));
      });
      return (await Promise.all(positions)).flat();
    });
  }

  /** A topic's live settings, or with no topic, those of one broker. Nothing for a missing topic. */
  settingsOf(): Promise<LiveSettings>;
  settingsOf(topic: string): Promise<LiveSettings | undefined>;
  settingsOf(topic?: string): Promise<LiveSettings | undefined> {
    const { TOPIC, BROKER } = kafkajs.ConfigResourceTypes;
    return this.admin.use(async (admin) => {
      const resource = topic
        ? { type: TOPIC, name: topic }
        : { type: BROKER, name: String((await admin.describeCluster()).brokers[0]?.nodeId) };
      try {
        const { resources } = await admin.describeConfigs({
          includeSynonyms: false,
          resources: [resource],
        });
        const entries = resources.flatMap(({ configEntries }) => configEntries);
        return new LiveSettings(
          Object.fromEntries(entries.map((entry) => [entry.configName, entry.configValue])),
        );
      } catch (error) {
        const refusal = refusalOf(error);
        if (!refusal) throw error;
        if (refusal === NO_SUCH_TOPIC) return undefined;
        const reason = `DescribeConfigs on ${topic ?? 'the broker'} is refused: ${refusal}`;
        return new LiveSettings(new Unknown(reason));
      }
    });
  }
}
