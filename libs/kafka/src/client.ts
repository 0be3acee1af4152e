import { BadConfiguration, SECOND, settings } from '@app/service';
import { Logger } from '@nestjs/common';
import { Kafka, logLevel, type KafkaConfig, type LogEntry, type SASLOptions } from 'kafkajs';
import { readFileSync } from 'node:fs';
import { z } from 'zod';
import './patches/aborted-records.js';
import './patches/codecs.js';
import './patches/idle-timer.js';

export class KafkaSettings extends settings({
  KAFKA_BROKERS: z
    .string()
    .transform((list) => list.split(',').map((broker) => broker.trim()))
    .pipe(z.array(z.string().regex(/^\S+:\d+$/, 'Expected host:port'))),
  KAFKA_GROUP_ID: z.string(),
  KAFKA_TLS: z.stringbool().default(false),
  /** A PEM file, for a broker whose certificate no public authority signed. It turns TLS on. */
  KAFKA_CA_FILE: z.string().optional(),
  KAFKA_SASL_MECHANISM: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['scram-sha-512', 'scram-sha-256', 'plain']))
    .default('scram-sha-512'),
  KAFKA_SASL_USERNAME: z.string().optional(),
  KAFKA_SASL_PASSWORD: z.string().optional(),
}) {}

/** kafkajs, configured. What it logs as errors is mostly retries: callers report what lasts. */
export function createKafka(config: KafkaSettings, onLog?: (entry: LogEntry) => void): Kafka {
  const { KAFKA_SASL_MECHANISM: mechanism, KAFKA_SASL_USERNAME: username, KAFKA_CA_FILE } = config;
  const sasl = { mechanism, username, password: config.KAFKA_SASL_PASSWORD } as SASLOptions;
  if (Boolean(username) !== Boolean(config.KAFKA_SASL_PASSWORD)) {
    throw new BadConfiguration('Set both KAFKA_SASL_USERNAME and KAFKA_SASL_PASSWORD, or neither');
  }
  const options: KafkaConfig = {
    clientId: config.KAFKA_GROUP_ID,
    brokers: config.KAFKA_BROKERS,
    ssl: KAFKA_CA_FILE ? { ca: readFileSync(KAFKA_CA_FILE) } : config.KAFKA_TLS,
    sasl: username ? sasl : undefined,
    connectionTimeout: 3 * SECOND,
    requestTimeout: 10 * SECOND,
    retry: { retries: 3, initialRetryTime: 100, maxRetryTime: SECOND },
    logLevel: logLevel.WARN,
    logCreator: () => (entry) => {
      Logger.debug(entry.log.message, { cause: entry.log.error as unknown }, 'Kafka');
      onLog?.(entry);
    },
  };
  return new Kafka(options);
}
