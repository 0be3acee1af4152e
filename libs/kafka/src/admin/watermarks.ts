import { liveGauge } from '@app/service';
import { Injectable } from '@nestjs/common';
import { KafkaAdmin, UncommittedAdmin } from './kafka-admin.js';
import { Topics } from './topics.js';

/** A partition's two ends. A `read_committed` reader cannot see the records between them. */
export interface Ends {
  topic: string;
  partition: number;
  highWatermark: number;
  /** Where the oldest open transaction starts. */
  lastStable: number;
  gap: number;
}

/** Shows what open transactions hold back. Lag does not: it ends at the last stable offset. */
@Injectable()
export class Watermarks {
  constructor(
    private readonly committed: KafkaAdmin,
    private readonly uncommitted: UncommittedAdmin,
    topics: Topics,
  ) {
    const gauge = (name: string, help: string, field: keyof Omit<Ends, 'topic'>): void =>
      liveGauge(name, help, ['topic', 'partition'], async () =>
        (await Promise.all(topics.names.map((topic) => this.read(topic))))
          .flat()
          .map((ends) => ({ topic: ends.topic, partition: ends.partition, value: ends[field] })),
      );
    gauge('kafka_last_stable_offset', 'As far as a read_committed reader can see', 'lastStable');
    gauge('kafka_last_stable_offset_gap', 'Records held behind an open transaction', 'gap');
  }

  async read(topic: string): Promise<Ends[]> {
    // In this order, so that a record that arrives between the two is not taken for a gap.
    const written = await this.uncommitted.use((admin) => admin.fetchTopicOffsets(topic));
    const stable = await this.committed.use((admin) => admin.fetchTopicOffsets(topic));
    return written.map(({ partition, high }) => {
      const highWatermark = Number(high);
      const lastStable = Number(stable.find((each) => each.partition === partition)?.high);
      const gap = Math.max(0, highWatermark - lastStable);
      return { topic, partition, highWatermark, lastStable, gap };
    });
  }
}
