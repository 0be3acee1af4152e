import type { Message, Producer, Transaction } from 'kafkajs';
import { setTimeout as sleep } from 'node:timers/promises';
import { demand } from '../harness/audit.js';
import { createPartitioner, transactionalProducer } from '../harness/backlog.js';
import { createTopics, now, until, type Lab } from '../harness/lab.js';
import { repeat } from '../harness/load.js';
import { TABLES } from '../ratios.js';
import { percentile } from '../results.js';

const VALUE = Buffer.alloc(1024, 'x');
const RECORDS_PER_SEND = 100;
/** Latency is measured at a pace that even a commit for each record keeps up with. */
const GAP_MS = 20;
const [FLAT_OUT, PACED] = ['producers.flat-out', 'producers.paced'];

interface Mode {
  name: string;
  idempotent?: boolean;
  commitEveryMs?: number;
}

/** All wait for `acks=all`. */
const MODES: Mode[] = [
  { name: 'plain' },
  { name: 'idempotent', idempotent: true },
  { name: 'a commit every second', commitEveryMs: 1000 },
  { name: 'a commit every 100 ms', commitEveryMs: 100 },
  { name: 'a commit for each record', commitEveryMs: 0 },
];

/** Sends, and commits when a commit is due. A write that commits takes the longer for it. */
class Writer {
  private open: { transaction: Transaction; due: number } | undefined;

  constructor(
    private readonly producer: Producer,
    private readonly commitEveryMs: number | undefined,
  ) {}

  async write(topic: string, messages: Message[]): Promise<void> {
    if (this.commitEveryMs === undefined) {
      await this.producer.send({ topic, messages });
      return;
    }
    this.open ??= {
      due: now() + this.commitEveryMs,
      transaction: await this.producer.transaction(),
    };
    await this.open.transaction.send({ topic, messages });
    if (now() >= this.open.due) await this.commit();
  }

  async commit(): Promise<void> {
    await this.open?.transaction.commit();
    this.open = undefined;
  }
}

export async function producers(lab: Lab): Promise<void> {
  const { kafka, options, results } = lab;
  await createTopics(lab.admin, [FLAT_OUT, PACED]);
  const arrivals: number[] = [];
  const reader = kafka.consumer({
    groupId: 'reader',
    readUncommitted: false,
    maxWaitTimeInMs: 500,
  });
  await reader.connect();
  await reader.subscribe({ topic: PACED, fromBeginning: true });
  await reader.run({
    autoCommit: false,
    eachMessage: async ({ message }) => void arrivals.push(now() - Number(message.key)),
  });

  const ms = options.seconds * 1000;
  for (const { name, idempotent, commitEveryMs } of MODES) {
    const producer =
      commitEveryMs === undefined
        ? kafka.producer({ createPartitioner, idempotent })
        : transactionalProducer(lab);
    await producer.connect();
    const writer = new Writer(producer, commitEveryMs);
    const batch = commitEveryMs === 0 ? 1 : RECORDS_PER_SEND;
    await flatOut(lab, writer, batch, (options.warmUp * 1000) / (name === 'plain' ? 1 : 4));
    await paced(writer, arrivals, 200);

    const add = (column: string, samples: number[]): unknown =>
      results.add(TABLES.producers, name, column, samples);
    add('Records a second', await repeat(lab, () => flatOut(lab, writer, batch, ms)));
    const windows = await repeat(lab, () => paced(writer, arrivals, ms));
    const [writes, reads] = [windows.map((each) => each.writes), windows.map((each) => each.reads)];
    const at = (share: number) => (times: number[]) => percentile(times, share);
    add(
      'Write, mean ms',
      writes.map((times) => times.reduce((sum, each) => sum + each) / times.length),
    );
    add('Write, p99 ms', writes.map(at(0.99)));
    add('Read, p50 ms', reads.map(at(0.5)));
    add('Read, p99 ms', reads.map(at(0.99)));
    await producer.disconnect();
  }
  await reader.disconnect();
}

/** Returns records a second. It deletes them afterwards, to spare the disk. */
async function flatOut({ admin }: Lab, writer: Writer, batch: number, ms: number): Promise<number> {
  const start = now();
  let count = 0;
  for (; now() < start + ms; count += batch) {
    const messages = Array.from({ length: batch }, (_, i) => ({
      key: `${count + i}`,
      value: VALUE,
    }));
    await writer.write(FLAT_OUT, messages);
  }
  await writer.commit();
  const perSecond = (count * 1000) / (now() - start);
  // A commit returns before its markers are written, and only they make the records readable.
  await until(`${count} records to be readable`, async () => {
    const ends = await admin.fetchTopicOffsets(FLAT_OUT);
    return ends.reduce((sum, { low, high }) => sum + Number(high) - Number(low), 0) >= count;
  });
  const partitions = await admin.fetchTopicOffsets(FLAT_OUT);
  await admin.deleteTopicRecords({ topic: FLAT_OUT, partitions });
  return perSecond;
}

/** One record at a time. Its key is the moment at which its write began. */
async function paced(
  writer: Writer,
  arrivals: number[],
  ms: number,
): Promise<{ writes: number[]; reads: number[] }> {
  const writes: number[] = [];
  for (const end = now() + ms; now() < end;) {
    const start = now();
    await writer.write(PACED, [{ key: String(start), value: VALUE }]);
    writes.push(now() - start);
    await sleep(Math.max(0, start + GAP_MS - now()));
  }
  await writer.commit();
  await until('the reader', async () => arrivals.length >= writes.length);
  demand(arrivals.length === writes.length, 'the reader saw a record twice');
  return { writes, reads: arrivals.splice(0) };
}
