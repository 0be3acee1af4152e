import { Injectable } from '@nestjs/common';
import type { Admin, Kafka } from 'kafkajs';
import { createKafka } from '../client/client.js';
import { KafkaSettings } from '../client/settings.js';
import { readUncommitted } from '../patches/cluster.js';

/** One admin connection, made on first use and made anew after a failure. */
@Injectable()
export class KafkaAdmin {
  protected readonly kafka: Kafka;
  private connecting: Promise<Admin> | undefined;

  constructor(readonly config: KafkaSettings) {
    this.kafka = createKafka(config);
  }

  async use<Result>(work: (admin: Admin) => Promise<Result>): Promise<Result> {
    const connecting = (this.connecting ??= this.connect());
    try {
      return await work(await connecting);
    } catch (error) {
      if (this.connecting === connecting) this.onApplicationShutdown();
      throw error;
    }
  }

  onApplicationShutdown(): void {
    this.connecting?.then((admin) => admin.disconnect()).catch(() => {});
    this.connecting = undefined;
  }

  private async connect(): Promise<Admin> {
    const admin = this.kafka.admin();
    await admin.connect().catch(async (error: unknown) => {
      await admin.disconnect(); // A login that fails can leave its socket open.
      throw error;
    });
    return admin;
  }
}

/** What kafkajs's admin calls `high` is the last stable offset. This one's is the high watermark. */
@Injectable()
export class UncommittedAdmin extends KafkaAdmin {
  constructor(config: KafkaSettings) {
    super(config);
    readUncommitted(this.kafka);
  }
}
