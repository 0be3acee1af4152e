import { execa } from 'execa';
import { chmodSync, chownSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/**
 * A folder with a self-signed certificate, in the forms that Postgres and Kafka read, and a client
 * certificate for billing that it has signed.
 */
export async function makeCertificates() {
  const folder = mkdtempSync(join(tmpdir(), 'charge-once-tls-'));
  const [key, certificate] = [join(folder, 'key.pem'), join(folder, 'certificate.pem')];
  const names = 'subjectAltName=IP:127.0.0.1,DNS:localhost';
  await execa`openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext ${names} -keyout ${key} -out ${certificate}`;
  const client = {
    KAFKA_CERT_FILE: join(folder, 'billing.pem'),
    KAFKA_KEY_FILE: join(folder, 'billing.key'),
    KAFKA_KEY_PASSWORD: 'a-test-password',
  };
  await execa`openssl req -newkey rsa:2048 -subj /CN=billing -passout pass:${client.KAFKA_KEY_PASSWORD} -keyout ${client.KAFKA_KEY_FILE}`
    .pipe`openssl x509 -req -days 1 -set_serial 2 -CA ${certificate} -CAkey ${key} -out ${client.KAFKA_CERT_FILE}`;
  writeFileSync(
    join(folder, 'keystore.pem'),
    [key, certificate].map((file) => readFileSync(file)).join(''),
  );
  writeFileSync(join(folder, 'pg_hba.conf'), 'hostssl all all all scram-sha-256\n');
  chmodSync(folder, 0o711);
  for (const file of [certificate, join(folder, 'pg_hba.conf')]) chmodSync(file, 0o644);
  chmodSync(key, 0o600);
  if (process.getuid?.() === 0) chownSync(key, 65_534, 65_534); // The user that Postgres runs as.
  return { folder, certificate, client };
}

/** Postgres takes TLS alone. */
export function securePostgres(services, { folder, certificate }) {
  const { postgres, orders, billing, provider } = services;
  postgres.command.push(
    '--ssl=on',
    `--ssl_cert_file=${certificate}`,
    `--ssl_key_file=${folder}/key.pem`,
    `--hba_file=${folder}/pg_hba.conf`,
  );
  for (const { environment } of [orders, billing, provider])
    environment.DATABASE_URL += `?sslmode=verify-full&sslrootcert=${certificate}`;
}
