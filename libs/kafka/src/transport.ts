import { topicOf } from '@app/events';
import { DeadLetters, Deliveries, Receiver, Refusal, type Occurrence } from '@app/inbox';
import { Checks, Chores, messageOf, SECOND, within } from '@app/service';
import { Injectable } from '@nestjs/common';
import { Server, type CustomTransportStrategy } from '@nestjs/microservices';
import type { Kafka, LogEntry } from 'kafkajs';
import { GroupMember } from './group-member.js';
import { createKafka, KafkaAdmin } from './kafka.js';
import { KafkaRetention } from './retention.js';
import { Rewinds } from './rewinds.js';
import { Topics } from './topics.js';

/** The Nest transport that feeds `@Inbox` handlers from Kafka, and keeps its consumer alive. */
@Injectable()
export class KafkaTransport extends Server implements CustomTransportStrategy {
  private readonly kafka: Kafka;
  private readonly gaps = new Set<Occurrence>();
  private member: GroupMember | undefined;
  private listening = false;

  constructor(
    private readonly admin: KafkaAdmin,
    private readonly topics: Topics,
    private readonly retention: KafkaRetention,
    private readonly rewinds: Rewinds,
    private readonly receiver: Receiver,
    private readonly deliveries: Deliveries,
    private readonly letters: DeadLetters,
    chores: Chores,
    checks: Checks,
  ) {
    super();
    this.kafka = createKafka(admin.config, (entry) => this.noticeGap(entry));
    chores.every(SECOND, 'consume from Kafka', () => within(5 * SECOND, this.tend()));
    checks.pipeline.set('kafka', () => admin.use((client) => client.describeCluster()));
    checks.pipeline.set('consumer', async () => {
      const trouble = this.member ? this.member.trouble() : 'The consumer is not connected';
      if (trouble) throw new Error(trouble);
    });
  }

  /** It does not wait for the broker: a service takes requests while Kafka is down. */
  async listen(callback: (error?: unknown) => void): Promise<void> {
    try {
      this.topics.names = [...new Set(this.receiver.bind(this.getHandlers()).map(topicOf))];
      await this.retention.assertSafe();
      this.listening = true;
      callback();
    } catch (error) {
      callback(error);
    }
  }

  /** Finishes the running batch, commits, and leaves the group so that no partition waits. */
  async close(): Promise<void> {
    const { member } = this;
    [this.listening, this.member] = [false, undefined];
    if (!member) return;
    await within(10 * SECOND, member.leave()).catch((error: unknown) =>
      this.logger.warn(`Cannot leave the group: ${messageOf(error)}`),
    );
  }

  on(): never {
    throw new Error("Read the consumer's state at /health/pipeline");
  }

  unwrap<Client>(): Client {
    return this.kafka as Client;
  }

  private async tend(): Promise<void> {
    if (!this.listening) return;
    const { member } = this;
    if (!member) return this.join();
    const failure = member.failure();
    if (failure) {
      member.abandon(failure);
      this.member = undefined;
      throw new Error(failure);
    }
    await member.commit();
    for (const position of await this.rewinds.pending()) {
      if (await member.seek(position)) await this.rewinds.done(position);
    }
    for (const occurrence of this.gaps) {
      const error = "The group's offset left the log, so records may be lost. Republish them";
      const message = { occurrence, key: null, value: null, headers: [] };
      await this.letters.park(message, new Refusal('expired', error));
      this.gaps.delete(occurrence);
    }
  }

  private async join(): Promise<void> {
    await this.topics.createMissing();
    if (!this.listening || this.member) return;
    const member = new GroupMember(this.kafka, this.admin.config.KAFKA_GROUP_ID, this.deliveries);
    this.member = member;
    void member.join(this.topics.names).catch((error: unknown) => member.abandon(messageOf(error)));
  }

  /** A log line is the only sign that kafkajs gives of this. A dead letter makes it visible. */
  private noticeGap({ log }: LogEntry): void {
    if (!log.message.startsWith('Offset out of range, resetting')) return;
    this.gaps.add({
      topic: String(log.topic),
      partition: Number(log.partition),
      at: log.timestamp,
    });
  }
}
