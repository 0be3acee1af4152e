import { BadConfiguration } from '@app/service';
import type { KafkaConfig, SASLOptions } from 'kafkajs';
import { oauthBearer } from '../patches/oauth-bearer.js';
import { clientCredentials } from './client-credentials.js';
import type { KafkaSettings } from './settings.js';

/** How the client logs in. Settings that contradict each other are refused. */
export function saslOf(config: KafkaSettings): KafkaConfig['sasl'] {
  const { KAFKA_SASL_USERNAME: username, KAFKA_SASL_PASSWORD: password } = config;
  const { KAFKA_OAUTH_TOKEN_URL: url, KAFKA_OAUTH_SCOPE: scope, oauthBearerProvider } = config;
  const hasTokens = Boolean(url ?? oauthBearerProvider);
  const mechanism = config.KAFKA_SASL_MECHANISM ?? (hasTokens ? 'oauthbearer' : 'scram-sha-512');

  if (Boolean(username) !== Boolean(password)) {
    throw new BadConfiguration('Set both KAFKA_SASL_USERNAME and KAFKA_SASL_PASSWORD, or neither');
  }
  if (hasTokens !== (mechanism === 'oauthbearer') || (url && oauthBearerProvider)) {
    throw new BadConfiguration(
      'KAFKA_SASL_MECHANISM: oauthbearer, and no other, takes either KAFKA_OAUTH_TOKEN_URL or the option oauthBearerProvider',
    );
  }
  if (oauthBearerProvider) return oauthBearer(oauthBearerProvider);
  if (!url) return username ? ({ mechanism, username, password } as SASLOptions) : undefined;
  if (!username || !password) {
    throw new BadConfiguration(
      "KAFKA_OAUTH_TOKEN_URL: Needs the client's ID and secret, in KAFKA_SASL_USERNAME and KAFKA_SASL_PASSWORD",
    );
  }
  return oauthBearer(clientCredentials({ url, id: username, secret: password, scope }));
}
