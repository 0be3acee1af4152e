import type { ISocketFactory, KafkaConfig } from 'kafkajs';
import { createRequire } from 'node:module';
import type { ConnectionOptions } from 'node:tls';

const require = createRequire(import.meta.url);

const connect = (require('kafkajs/src/network/socketFactory') as () => ISocketFactory)();

/**
 * Where and how kafkajs connects. It would cut an IPv6 address at its first colon, so the colons
 * travel escaped. It would also keep its first certificate, so `tls` is called for each connection.
 */
export function sockets(
  brokers: string[],
  tls: () => ConnectionOptions | undefined = () => undefined,
): Pick<KafkaConfig, 'brokers' | 'socketFactory'> {
  return {
    brokers: brokers.map((broker) =>
      broker.replace(/^\[(.*)\]/, (_, ipv6: string) => ipv6.replaceAll(':', '%3A')),
    ),
    socketFactory: ({ host, ...rest }) =>
      connect({ ...rest, host: host.replaceAll('%3A', ':'), ssl: tls()! }),
  };
}
