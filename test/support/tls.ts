import { execa } from 'execa';
import { chmodSync, chownSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { tagOf, type Services } from '../../tools/stack/compose.js';
import { binariesOf, jarsOf } from '../../tools/stack/prerequisites.js';

export const [USERNAME, PASSWORD] = ['services', 'a-test-password'];
const LOGIN = 'org.apache.kafka.common.security.scram.ScramLoginModule required';

/** A folder with a self-signed certificate, in the forms that Postgres and Kafka read. */
export async function makeCertificate() {
  const folder = mkdtempSync(join(tmpdir(), 'charge-once-tls-'));
  const [key, certificate] = [join(folder, 'key.pem'), join(folder, 'certificate.pem')];
  const names = 'subjectAltName=IP:127.0.0.1,DNS:localhost';
  await execa`openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext ${names} -keyout ${key} -out ${certificate}`;
  writeFileSync(
    join(folder, 'keystore.pem'),
    [key, certificate].map((file) => readFileSync(file)).join(''),
  );
  writeFileSync(join(folder, 'pg_hba.conf'), 'hostssl all all all scram-sha-256\n');
  chmodSync(folder, 0o711);
  chmodSync(key, 0o600);
  if (process.getuid?.() === 0) chownSync(key, 65_534, 65_534); // The user that Postgres runs as.
  return { folder, certificate };
}

/** Postgres takes TLS alone, and every client reaches Kafka through TLS and SCRAM. */
export function secure(services: Services, { folder, certificate }) {
  const { postgres, kafka, connect, orders, billing, provider } = services as any;
  postgres.command.push(
    '--ssl=on',
    `--ssl_cert_file=${certificate}`,
    `--ssl_key_file=${folder}/key.pem`,
    `--hba_file=${folder}/pg_hba.conf`,
  );
  Object.assign(kafka.environment, {
    KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: 'CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT,HOST:SASL_SSL',
    KAFKA_SASL_ENABLED_MECHANISMS: 'SCRAM-SHA-512',
    KAFKA_LISTENER_NAME_HOST_SCRAM___SHA___512_SASL_JAAS_CONFIG: `${LOGIN};`,
    KAFKA_SSL_KEYSTORE_TYPE: 'PEM',
    KAFKA_SSL_KEYSTORE_LOCATION: `${folder}/keystore.pem`,
  });
  connect.environment.BOOTSTRAP_SERVERS = 'kafka:9092';
  for (const prefix of ['CONNECT', 'CONNECT_PRODUCER', 'CONNECT_ADMIN']) {
    Object.assign(connect.environment, {
      [`${prefix}_SECURITY_PROTOCOL`]: 'SASL_SSL',
      [`${prefix}_SASL_MECHANISM`]: 'SCRAM-SHA-512',
      [`${prefix}_SASL_JAAS_CONFIG`]: `${LOGIN} username="${USERNAME}" password="${PASSWORD}";`,
      [`${prefix}_SSL_TRUSTSTORE_TYPE`]: 'PEM',
      [`${prefix}_SSL_TRUSTSTORE_LOCATION`]: certificate,
    });
  }
  for (const { environment } of [orders, billing, provider]) {
    environment.DATABASE_URL += `?sslmode=verify-full&sslrootcert=${certificate}`;
    Object.assign(environment, {
      KAFKA_BROKERS: 'kafka:9092',
      KAFKA_CA_FILE: certificate,
      KAFKA_SASL_USERNAME: USERNAME,
      KAFKA_SASL_PASSWORD: PASSWORD,
    });
  }
}

/** With Kafka's own tool, through the listener that the brokers keep for one another. */
export async function addScramUser(stack, services: Services) {
  const address = /INTERNAL:\/\/([^,]+)/.exec(stack.environment('kafka').KAFKA_LISTENERS)![1]!;
  const java = join(await binariesOf('java'), 'java');
  const jars = join(await jarsOf('kafka', tagOf(services.kafka!)), '*');
  await execa`${java} -XX:TieredStopAtLevel=1 -cp ${jars} kafka.admin.ConfigCommand --bootstrap-server ${address} --alter --user ${USERNAME} --add-config SCRAM-SHA-512=[password=${PASSWORD}]`;
}
