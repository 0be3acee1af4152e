import { execa } from 'execa';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { postgresUrl } from '../../tools/stack/clients.js';
import { ROOT } from '../../tools/stack/paths.js';
import { binariesOf } from '../../tools/stack/prerequisites.js';
import { publish } from './events.js';
import { stack, until, withAdmin } from './system.js';

const TIME = /(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?=(\.\d+)?(Z|\+00))/g;
/** A dead letter keeps its headers in base64. */
const ENCODED_TIME = /(?<="name":"ce_(operation)?time","value":")[^"]+/g;

/** Data that an earlier version wrote. Its times are moved, so that it was always saved just now. */
export class Fixture {
  private readonly folder;
  private readonly ageMs;

  constructor(name) {
    this.folder = join(ROOT, 'test/fixtures', name);
    const savedAt = readFileSync(join(this.folder, 'saved-at.txt'), 'utf8').trim();
    this.ageMs = Math.floor((Date.now() - Date.parse(savedAt)) / 1000) * 1000;
  }

  lines(file) {
    return this.read(file)
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  }

  /** Empties the stack, and fills its databases and topics. It starts no service. */
  async load() {
    await Promise.all(stack.names.map((name) => stack.wipe(name)));
    await stack.up(['databases', 'provider-databases', 'kafka']);
    await Promise.all([
      ...['orders', 'billing', 'provider'].map((name) => this.loadDatabase(name)),
      ...['orders.events', 'payments.events'].map((name) => this.loadTopic(name)),
    ]);
  }

  private async loadDatabase(name) {
    const psql = join(await binariesOf('postgres'), 'psql');
    const options = ['--no-psqlrc', '--set=ON_ERROR_STOP=1', postgresUrl(stack, name)];
    await execa(psql, options, { input: this.read(`${name}.sql`) });
  }

  private async loadTopic(topic) {
    const ofTopic = (file) => this.lines(file).filter((line) => line.topic === topic);
    const partitions = ofTopic('partitions.jsonl');
    // Fillers stand in for the records that had been deleted, so that each offset is as it was.
    const fillers = partitions.flatMap(({ partition, start }) =>
      Array.from({ length: start }, () => ({ partition, value: '' })),
    );
    const records = ofTopic('records.jsonl').map(({ partition, time, key, headers, value }) => ({
      partition,
      // Some outbox rows were deleted to stand for pruning. For a recent record, that would be
      // the sign of a restore, so the records are dated an hour earlier.
      timestamp: String(Date.parse(time) - 3_600_000),
      key,
      // kafkajs cannot write a header whose value is null.
      headers: Object.fromEntries(Object.entries<any>(headers).filter(([, text]) => text !== null)),
      value,
    }));
    const offsets = (field) =>
      partitions
        .filter((each) => each[field] !== null)
        .map((each) => ({ partition: each.partition, offset: String(each[field]) }));

    await withAdmin(async (admin) => {
      const topics = [{ topic, numPartitions: partitions.length }];
      await admin.createTopics({ topics, waitForLeaders: false });
      await until(async () => (await admin.fetchTopicOffsets(topic)).length, partitions.length);
      await publish([...fillers, ...records], topic);
      await admin.deleteTopicRecords({ topic, partitions: offsets('start') });
      const groupId = partitions[0].group;
      await admin.setOffsets({ groupId, topic, partitions: offsets('committed') });
    });
  }

  private read(file) {
    const shift = (text) =>
      text.replace(TIME, (_, day, time) =>
        new Date(Date.parse(`${day}T${time}Z`) + this.ageMs).toISOString().slice(0, 19),
      );
    const text = readFileSync(join(this.folder, file), 'utf8');
    return shift(text).replace(ENCODED_TIME, (encoded) => btoa(shift(atob(encoded))));
  }
}
