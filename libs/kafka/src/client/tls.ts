import { BadConfiguration, messageOf } from '@app/service';
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import type { KafkaSettings } from './settings.js';

type FileVariable = Extract<keyof KafkaSettings, `${string}_FILE`>;

/**
 * Reads the TLS files as they are now.
 * @returns nothing if TLS is off.
 * @throws BadConfiguration for a file that cannot serve. Node would ignore some of those.
 */
export function readTls(config: KafkaSettings): ConnectionOptions | undefined {
  const read = (name: FileVariable, check: (pem: Buffer) => unknown): Buffer | undefined => {
    if (!config[name]) return undefined;
    try {
      const pem = readFileSync(config[name]);
      if (!pem.includes('-----BEGIN ')) throw new Error('Expected a PEM file');
      check(pem);
      return pem;
    } catch (error) {
      throw new BadConfiguration(`${name}: ${messageOf(error)}`);
    }
  };
  if (Boolean(config.KAFKA_CERT_FILE) !== Boolean(config.KAFKA_KEY_FILE)) {
    throw new BadConfiguration('Set both KAFKA_CERT_FILE and KAFKA_KEY_FILE, or neither');
  }
  const passphrase = config.KAFKA_KEY_PASSWORD;
  const ca = read('KAFKA_CA_FILE', (pem) => new X509Certificate(pem));
  const cert = read('KAFKA_CERT_FILE', (pem) => new X509Certificate(pem));
  const key = read('KAFKA_KEY_FILE', (pem) => assertKeyOf(cert!, pem, passphrase));
  return config.KAFKA_TLS || ca || cert ? { ca, cert, key, passphrase } : undefined;
}

function assertKeyOf(cert: Buffer, key: Buffer, passphrase = ''): void {
  let matches: boolean;
  try {
    matches = new X509Certificate(cert).checkPrivateKey(createPrivateKey({ key, passphrase }));
  } catch {
    throw new Error('Holds no private key, or KAFKA_KEY_PASSWORD does not open it');
  }
  if (!matches) throw new Error('Is not the key of KAFKA_CERT_FILE');
}
