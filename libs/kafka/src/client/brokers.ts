import { isIPv6 } from 'node:net';
import { z } from 'zod';

const ADDRESS = /^(?:\[(?<ipv6>[^\]]+)\]|[\w.-]+):(?<port>\d+)$/;

function isAddress(broker: string): boolean {
  const { ipv6, port } = ADDRESS.exec(broker)?.groups ?? {};
  return Number(port) >= 1 && Number(port) <= 65_535 && (!ipv6 || isIPv6(ipv6));
}

/** A scheme is refused: dropping `SASL_SSL://` in silence could send a password in the clear. */
const broker = z.string().refine(isAddress, {
  error: ({ input }) =>
    String(input).includes('://')
      ? 'Expected host:port, with no scheme. KAFKA_TLS and KAFKA_SASL_* choose the protocol'
      : 'Expected host:port, or [address]:port for IPv6',
});

/** Addresses, with commas or spaces between them. */
export const brokerList = z
  .string()
  .transform((list): string[] => list.match(/[^\s,]+/g) ?? [])
  .pipe(z.array(broker).min(1, 'Names no broker'));
