import kafkajs from 'kafkajs';

export const NO_SUCH_TOPIC = 'UNKNOWN_TOPIC_OR_PARTITION';

/** Kafka's name for an error that a broker answered with. A lost connection has none. */
export function refusalOf(error: unknown): string | undefined {
  if (error instanceof kafkajs.KafkaJSServerDoesNotSupportApiKey) return 'UNSUPPORTED_VERSION';
  return error instanceof kafkajs.KafkaJSProtocolError ? error.type : undefined;
}
