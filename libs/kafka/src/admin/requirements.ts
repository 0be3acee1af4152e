import { finding, MINUTE, SECOND, type Finding } from '@app/service';
import type { ConsumerConfig, ConsumerRunConfig } from 'kafkajs';

// What the guarantees need of Kafka's settings. `GET /ops/kafka` holds the live ones against it.

export type Settings = Readonly<Record<string, string | undefined>>;

/** Kafka's default. A producer that dies in a transaction can hold readers back this long. */
const MAX_TRANSACTION_MS = 15 * MINUTE;

/** Kafka itself ignores the spaces around a setting, and the case of `true` and `all`. */
const plain = (value: string): string => value.trim().toLowerCase();

export function judgeProducer(connector: Settings): Finding[] {
  const judge = (
    name: string,
    key: string,
    connectDefault: string,
    allowed: string[],
    risk: string,
  ): Finding => {
    const given = connector[`producer.override.${key}`];
    return finding(allowed.includes(plain(given ?? connectDefault)), {
      name,
      expected: allowed.join(' or '),
      actual: given ?? `not set (Connect's default is ${connectDefault})`,
      remedy: `Set the connector's producer.override.${key} to ${allowed[0]}, or ${risk}`,
    });
  };
  const idempotence = judge(
    'producer idempotence',
    'enable.idempotence',
    'false',
    ['true'],
    'a retry can write a record twice',
  );
  return [
    idempotence,
    judge('producer acks', 'acks', 'all', ['all', '-1'], "a leader's crash can lose events"),
    judge(
      'producer requests in flight',
      'max.in.flight.requests.per.connection',
      '1',
      idempotence.status === 'pass' ? ['1', '2', '3', '4', '5'] : ['1'],
      'a retry can reorder events',
    ),
  ];
}

export function judgeConsumer(
  { readUncommitted = false }: Partial<ConsumerConfig>,
  { autoCommit = true, eachBatchAutoResolve = true }: ConsumerRunConfig,
): Finding[] {
  const manual = !autoCommit && !eachBatchAutoResolve;
  return [
    finding(!readUncommitted, {
      name: 'consumer isolation',
      expected: 'read_committed',
      actual: readUncommitted ? 'read_uncommitted' : 'read_committed',
      remedy: 'Turn readUncommitted off, or an aborted record is applied',
    }),
    finding(manual, {
      name: 'consumer offset commits',
      expected: 'manual',
      actual: manual ? 'manual' : 'automatic',
      remedy: 'Turn autoCommit and eachBatchAutoResolve off, or an offset can pass undone work',
    }),
  ];
}

export function judgeReplication(of: string, replicas: number, inSync: number): Finding[] {
  return [
    finding(replicas >= 3, {
      name: `replication factor of ${of}`,
      expected: 'at least 3',
      actual: String(replicas),
      remedy: 'Fewer is not fit for production. Run three brokers, each with a replica',
    }),
    finding(inSync >= 2, {
      name: `minimum in-sync replicas of ${of}`,
      expected: 'at least 2',
      actual: String(inSync),
      remedy: 'Set min.insync.replicas to 2, or acks=all can mean one disk',
    }),
  ];
}

export function judgeTopic(topic: string, replicas: number, settings: Settings): Finding[] {
  const unclean = plain(settings['unclean.leader.election.enable'] ?? '');
  const cleanup = settings['cleanup.policy'] ?? '';
  return [
    ...judgeReplication(topic, replicas, Number(settings['min.insync.replicas'])),
    finding(unclean === 'false', {
      name: `unclean leader election of ${topic}`,
      expected: 'false',
      actual: unclean,
      remedy: 'Set unclean.leader.election.enable to false, or a stale replica can erase events',
    }),
    finding(!cleanup.includes('compact'), {
      name: `compaction of ${topic}`,
      expected: 'delete',
      actual: cleanup,
      remedy: "Set cleanup.policy to delete. Compaction keeps only each key's last event",
    }),
  ];
}

export function judgeTransactionTimeout(broker: Settings): Finding {
  const ms = Number(broker['transaction.max.timeout.ms']);
  return finding(ms <= MAX_TRANSACTION_MS, {
    name: 'maximum transaction timeout',
    expected: `at most ${MAX_TRANSACTION_MS / SECOND} s`,
    actual: `${ms / SECOND} s`,
    remedy:
      "Lower transaction.max.timeout.ms. A dead producer's transaction can stall readers this long",
  });
}
