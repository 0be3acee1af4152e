import { Database } from '@app/database';
import { Deliveries, PoisonMessageGuard, Receiver } from '@app/inbox';
import { Checks, messageOf, PeriodicTasks, SECOND, within } from '@app/service';
import { Injectable } from '@nestjs/common';
import { Server, type CustomTransportStrategy } from '@nestjs/microservices';
import type { Kafka, LogEntry } from 'kafkajs';
import { KafkaAdmin } from '../admin/kafka-admin.js';
import { KafkaRetention } from '../admin/retention.js';
import { Topics } from '../admin/topics.js';
import { createKafka } from '../client/client.js';
import { CONSUMER_OPTIONS, GroupMember, type MemberNeeds } from './group-member.js';
import { Positions, type Partition } from './positions.js';

/** The Nest transport that feeds `@Inbox` handlers from Kafka, and keeps its consumer alive. */
@Injectable()
export class KafkaTransport extends Server implements CustomTransportStrategy {
  private readonly kafka: Kafka;
  private readonly needs: MemberNeeds;
  private readonly gaps = new Set<Partition>();
  private member: GroupMember | undefined;
  private listening = false;

  constructor(
    private readonly admin: KafkaAdmin,
    private readonly topics: Topics,
    private readonly retention: KafkaRetention,
    private readonly receiver: Receiver,
    private readonly positions: Positions,
    private readonly checks: Checks,
    deliveries: Deliveries,
    guard: PoisonMessageGuard,
    database: Database,
    tasks: PeriodicTasks,
  ) {
    super();
    this.kafka = createKafka(admin.config, (entry) => this.noticeGap(entry));
    this.needs = { deliveries, guard, positions, database };
    tasks.every(SECOND, 'consume from Kafka', () => within(5 * SECOND, this.supervise()));
    checks.pipeline.set('kafka', () => admin.use((client) => client.describeCluster()));
  }

  /** It does not wait for the broker: a service takes requests while Kafka is down. */
  async listen(callback: (error?: unknown) => void): Promise<void> {
    try {
      this.receiver.bind(this.getHandlers());
      await this.retention.assertSafe();
      this.checks.pipeline.set('consumer', async () => {
        const trouble = this.member ? this.member.trouble() : 'The consumer is not connected';
        if (trouble) throw new Error(trouble);
      });
      this.listening = true;
      callback();
    } catch (error) {
      callback(error);
    }
  }

  /** Finishes the running work, commits, and leaves the group so that no partition waits. */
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

  private async supervise(): Promise<void> {
    if (!this.listening) return;
    const { member, positions } = this;
    if (!member) return this.join();
    const failure = member.failure();
    if (failure) {
      member.abandon(failure);
      this.member = undefined;
      throw new Error(failure);
    }
    for (const partition of this.gaps) {
      await positions.reportGap(partition);
      this.gaps.delete(partition);
    }
    await member.commit();
    for (const done of await member.rewind(await positions.rewinds()))
      await positions.finishRewind(done);
  }

  private async join(): Promise<void> {
    await this.topics.createMissing();
    if (!this.listening || this.member) return;
    const groupId = this.admin.config.KAFKA_GROUP_ID;
    const member = new GroupMember(
      this.kafka.consumer({ ...CONSUMER_OPTIONS, groupId }),
      this.needs,
    );
    this.member = member;
    void member.join(this.topics.names).then(
      () => this.retention.warnUnlessSafe(),
      (error: unknown) => member.abandon(messageOf(error)),
    );
  }

  /** When an offset leaves the log in mid-run, a log line is the only sign that kafkajs gives. */
  private noticeGap({ log }: LogEntry): void {
    if (!log.message.startsWith('Offset out of range, resetting')) return;
    this.gaps.add({ topic: String(log.topic), partition: Number(log.partition) });
  }
}
