import type { Header, Message, Occurrence } from '@app/inbox';
import type { KafkaMessage } from 'kafkajs';

/** A record of kafkajs, as the inbox reads it. */
export class KafkaRecord implements Message {
  readonly occurrence: Occurrence;
  readonly key: Buffer | null;
  readonly value: Buffer | null;

  constructor(
    topic: string,
    partition: number,
    private readonly record: KafkaMessage,
  ) {
    this.occurrence = { topic, partition, offset: record.offset };
    this.key = record.key;
    this.value = record.value;
  }

  /** Not kept: thousands of records wait for a commit, and what they hold slows garbage collection. */
  get headers(): Header[] {
    const headers: Header[] = [];
    for (const name in this.record.headers) {
      const given: unknown = this.record.headers[name];
      // A repeated header is an array. One named like "constructor" brings that property along.
      for (const value of Array.isArray(given) ? (given as unknown[]) : [given]) {
        if (value === null || Buffer.isBuffer(value)) headers.push([name, value]);
      }
    }
    return headers;
  }
}
