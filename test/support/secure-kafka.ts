import { createKafka, KafkaSettings } from '@app/kafka';
import { execa } from 'execa';
import kafkajs from 'kafkajs';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { tagOf } from '../../tools/stack/compose.js';
import { binariesOf, jarsOf } from '../../tools/stack/prerequisites.js';
import { CLIENT } from './identity-provider.js';

export const SCRAM = { KAFKA_SASL_USERNAME: 'connect', KAFKA_SASL_PASSWORD: 'a-test-password' };
const SECURITY = 'org.apache.kafka.common.security';
const SCRAM_LOGIN = `${SECURITY}.scram.ScramLoginModule required`;

/**
 * The broker allows nothing without an ACL. Over TLS, Connect logs in with SCRAM, orders with
 * OAUTHBEARER, and billing with a certificate. The brokers' own listener is the administrator's.
 */
export function secureKafka(services, { folder, certificate, client }, identityUrl) {
  const { kafka, connect, orders, billing } = services;
  const broker = kafka.environment;
  broker.KAFKA_LISTENERS += ',MUTUAL://kafka:9095';
  broker.KAFKA_ADVERTISED_LISTENERS += ',MUTUAL://kafka:9095';
  broker.KAFKA_JVM_PERFORMANCE_OPTS += ` -Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=${identityUrl}/keys`;
  Object.assign(broker, {
    KAFKA_LISTENER_SECURITY_PROTOCOL_MAP:
      'CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT,HOST:SASL_SSL,MUTUAL:SSL',
    KAFKA_AUTHORIZER_CLASS_NAME: 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
    KAFKA_SUPER_USERS: 'User:ANONYMOUS',
    KAFKA_SSL_KEYSTORE_TYPE: 'PEM',
    KAFKA_SSL_KEYSTORE_LOCATION: `${folder}/keystore.pem`,
    KAFKA_SSL_TRUSTSTORE_TYPE: 'PEM',
    KAFKA_SSL_TRUSTSTORE_LOCATION: certificate,
    KAFKA_SSL_PRINCIPAL_MAPPING_RULES: 'RULE:^CN=(.*)$/$1/',
    KAFKA_LISTENER_NAME_MUTUAL_SSL_CLIENT_AUTH: 'required',
    KAFKA_SASL_ENABLED_MECHANISMS: 'SCRAM-SHA-512,OAUTHBEARER',
    KAFKA_LISTENER_NAME_HOST_SCRAM___SHA___512_SASL_JAAS_CONFIG: `${SCRAM_LOGIN};`,
    KAFKA_LISTENER_NAME_HOST_OAUTHBEARER_SASL_JAAS_CONFIG: `${SECURITY}.oauthbearer.OAuthBearerLoginModule required;`,
    KAFKA_LISTENER_NAME_HOST_OAUTHBEARER_SASL_SERVER_CALLBACK_HANDLER_CLASS: `${SECURITY}.oauthbearer.OAuthBearerValidatorCallbackHandler`,
    KAFKA_SASL_OAUTHBEARER_JWKS_ENDPOINT_URL: `${identityUrl}/keys`,
    KAFKA_SASL_OAUTHBEARER_EXPECTED_AUDIENCE: 'kafka',
    KAFKA_SASL_OAUTHBEARER_EXPECTED_ISSUER: 'test',
    // With this, the broker ends a session when its token expires.
    KAFKA_CONNECTIONS_MAX_REAUTH_MS: '3600000',
  });
  connect.environment.BOOTSTRAP_SERVERS = 'kafka:9092';
  for (const prefix of ['CONNECT', 'CONNECT_PRODUCER', 'CONNECT_ADMIN']) {
    Object.assign(connect.environment, {
      [`${prefix}_SECURITY_PROTOCOL`]: 'SASL_SSL',
      [`${prefix}_SASL_MECHANISM`]: 'SCRAM-SHA-512',
      [`${prefix}_SASL_JAAS_CONFIG`]: `${SCRAM_LOGIN} username="${SCRAM.KAFKA_SASL_USERNAME}" password="${SCRAM.KAFKA_SASL_PASSWORD}";`,
      [`${prefix}_SSL_TRUSTSTORE_TYPE`]: 'PEM',
      [`${prefix}_SSL_TRUSTSTORE_LOCATION`]: certificate,
    });
  }
  Object.assign(orders.environment, {
    KAFKA_BROKERS: 'kafka:9092',
    KAFKA_CA_FILE: certificate,
    KAFKA_OAUTH_TOKEN_URL: `${identityUrl}/token/`,
    KAFKA_OAUTH_SCOPE: 'kafka',
    KAFKA_SASL_USERNAME: CLIENT.id,
    KAFKA_SASL_PASSWORD: CLIENT.secret,
  });
  Object.assign(billing.environment, {
    KAFKA_BROKERS: 'kafka:9095',
    KAFKA_CA_FILE: certificate,
    ...client,
  });
}

const internalAddress = (stack) =>
  /INTERNAL:\/\/([^,]+)/.exec(stack.environment('kafka').KAFKA_LISTENERS)![1]!;

/** With Kafka's own tool. */
export async function addScramUser(stack, services) {
  const java = join(await binariesOf('java'), 'java');
  const jars = join(await jarsOf('kafka', tagOf(services.kafka)), '*');
  await execa`${java} -XX:TieredStopAtLevel=1 -cp ${jars} org.apache.kafka.tools.ConfigCommand --bootstrap-server ${internalAddress(stack)} --alter --user ${SCRAM.KAFKA_SASL_USERNAME} --add-config SCRAM-SHA-512=[password=${SCRAM.KAFKA_SASL_PASSWORD}]`;
}

export async function asAdministrator(stack, work) {
  const settings = { KAFKA_BROKERS: internalAddress(stack), KAFKA_GROUP_ID: 'administrator' };
  const admin = createKafka(new KafkaSettings(settings)).admin();
  await admin.connect();
  return work(admin).finally(() => admin.disconnect());
}

/** In the words of docs/kafka.md. A name that ends in `*` is a prefix. */
export function acl(user, type, name, operation) {
  const { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } = kafkajs;
  return {
    principal: `User:${user}`,
    host: '*',
    permissionType: AclPermissionTypes.ALLOW,
    resourceType: AclResourceTypes[type.toUpperCase()],
    resourceName: name.replace(/\*$/, ''),
    resourcePatternType: ResourcePatternTypes[name.endsWith('*') ? 'PREFIXED' : 'LITERAL'],
    operation: AclOperationTypes[operation.replace(/\B[A-Z]/, '_$&').toUpperCase()],
  };
}

/** The table in docs/kafka.md, so that what is tested is what is documented. */
export function documentedAcls() {
  const rows = readFileSync('docs/kafka.md', 'utf8').matchAll(
    /^\| (.+?) +\| (Topic|Group|Cluster) (.+?) +\| (.+?) +\|/gm,
  );
  const list = (cell) => cell.replaceAll('`', '').split(', ');
  return [...rows].flatMap(([, users, type, names, operations]) =>
    list(users).flatMap((user) =>
      list(names).flatMap((name) => list(operations).map((each) => acl(user, type, name, each))),
    ),
  );
}
