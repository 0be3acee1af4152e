import { finding, MINUTE, SECOND, type Finding } from '@app/service';
import type { ConsumerConfig, ConsumerRunConfig } from 'kafkajs';
import { judge, map, type LiveSettings, type Reading } from './live-settings.js';

// What the guarantees need of Kafka's settings. `GET /ops/kafka` holds the live ones against it.

export type Settings = Readonly<Record<string, string | undefined>>;

/** Kafka's default. A producer that dies in a transaction can hold readers back this long. */
const MAX_TRANSACTION_MS = 15 * MINUTE;

/** Kafka itself ignores the spaces around a setting, and the case of `true` and `all`. */
const plain = (value: string): string => value.trim().toLowerCase();

export function judgeProducer(connector: Settings): Finding[] {
  const override = (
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
  const idempotence = override(
    'producer idempotence',
    'enable.idempotence',
    'false',
    ['true'],
    'a retry can write a record twice',
  );
  return [
    idempotence,
    override('producer acks', 'acks', 'all', ['all', '-1'], "a leader's crash can lose events"),
    override(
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

export function judgeReplication(
  of: string,
  replicas: Reading<number>,
  inSync: Reading<number>,
): Finding[] {
  return [
    judge(replicas, {
      name: `replication factor of ${of}`,
      expected: 'at least 3',
      passes: (count) => count >= 3,
      remedy: 'Fewer is not fit for production. Run three brokers, each with a replica',
    }),
    judge(inSync, {
      name: `minimum in-sync replicas of ${of}`,
      expected: 'at least 2',
      passes: (count) => count >= 2,
      remedy: 'Set min.insync.replicas to 2, or acks=all can mean one disk',
    }),
  ];
}

export function judgeTopic(
  topic: string,
  replicas: Reading<number>,
  settings: LiveSettings,
): Finding[] {
  return [
    ...judgeReplication(topic, replicas, settings.number('min.insync.replicas')),
    judge(map(settings.text('unclean.leader.election.enable'), plain), {
      name: `unclean leader election of ${topic}`,
      expected: 'false',
      passes: (enabled) => enabled === 'false',
      remedy: 'Set unclean.leader.election.enable to false, or a stale replica can erase events',
    }),
    judge(settings.text('cleanup.policy'), {
      name: `compaction of ${topic}`,
      expected: 'delete',
      passes: (policy) => !policy.includes('compact'),
      remedy: "Set cleanup.policy to delete. Compaction keeps only each key's last event",
    }),
  ];
}

export function judgeTransactionTimeout(broker: LiveSettings): Finding {
  return judge(broker.number('transaction.max.timeout.ms'), {
    name: 'maximum transaction timeout',
    expected: `at most ${MAX_TRANSACTION_MS / SECOND} s`,
    passes: (ms) => ms <= MAX_TRANSACTION_MS,
    show: (ms) => `${ms / SECOND} s`,
    remedy:
      "Lower transaction.max.timeout.ms. A dead producer's transaction can stall readers this long",
  });
}
