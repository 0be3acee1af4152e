import { createRequire } from 'node:module';

interface FetchedPartition {
  abortedTransactions: { producerId: string; firstOffset: string }[];
  messages: {
    offset: string;
    isControlRecord?: boolean;
    batchContext?: { producerId: string; inTransaction: boolean };
  }[];
}

interface Broker {
  fetch: (
    this: Broker,
    request: unknown,
  ) => Promise<{ responses: { partitions: FetchedPartition[] }[] }>;
}

/** A transaction runs from its first offset to its producer's next marker. */
function hideAborted(partition: FetchedPartition): void {
  const ahead = partition.abortedTransactions
    .splice(0)
    .map(({ producerId, firstOffset }) => ({ producerId, first: Number(firstOffset) }))
    .sort((one, other) => other.first - one.first);
  const aborting = new Set<string>();
  for (const record of partition.messages) {
    if (!record.batchContext?.inTransaction) continue;
    while ((ahead.at(-1)?.first ?? Infinity) <= Number(record.offset)) {
      aborting.add(ahead.pop()!.producerId);
    }
    const { producerId } = record.batchContext;
    if (record.isControlRecord) aborting.delete(producerId);
    // kafkajs passes over a marker, and still counts its offset.
    else if (aborting.has(producerId)) record.isControlRecord = true;
  }
}

// A broker sends aborted records, and a list by which the client must drop them. kafkajs expects
// that list in order of first offset, which it is not, and takes in one entry for each record.
// So when two transactions overlap, its own filter hands aborted records to the consumer.
const require = createRequire(import.meta.url);
const broker = (require('kafkajs/src/broker') as { prototype: Broker }).prototype;
const { fetch } = broker;
broker.fetch = async function (request) {
  const reply = await fetch.call(this, request);
  for (const { partitions } of reply.responses) partitions.forEach(hideAborted);
  return reply;
};
