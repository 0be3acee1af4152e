import { SECOND } from '@app/service';
import { Logger } from '@nestjs/common';
import { Kafka, logLevel, type LogEntry } from 'kafkajs';
import '../patches/aborted-records.js';
import '../patches/codecs.js';
import '../patches/idle-timer.js';
import { sockets } from '../patches/sockets.js';
import { saslOf } from './sasl.js';
import type { KafkaSettings } from './settings.js';
import { readTls } from './tls.js';

/** kafkajs, configured. What it logs as errors is mostly retries: callers report what lasts. */
export function createKafka(config: KafkaSettings, onLog?: (entry: LogEntry) => void): Kafka {
  readTls(config); // So that a bad file stops the start, and not only the first connection.
  return new Kafka({
    ...sockets(config.KAFKA_BROKERS, () => readTls(config)),
    clientId: config.KAFKA_GROUP_ID,
    sasl: saslOf(config),
    connectionTimeout: 3 * SECOND,
    requestTimeout: 10 * SECOND,
    retry: { retries: 3, initialRetryTime: 100, maxRetryTime: SECOND },
    logLevel: logLevel.WARN,
    logCreator: () => (entry) => {
      Logger.debug(entry.log.message, { cause: entry.log.error as unknown }, 'Kafka');
      onLog?.(entry);
    },
  });
}
