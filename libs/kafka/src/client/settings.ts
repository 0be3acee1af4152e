import { settings, wholeUrl } from '@app/service';
import type { OauthbearerProviderResponse } from 'kafkajs';
import { z } from 'zod';
import { brokerList } from './brokers.js';

export type TokenProvider = () => Promise<OauthbearerProviderResponse>;

export class KafkaSettings extends settings({
  KAFKA_BROKERS: brokerList,
  KAFKA_GROUP_ID: z.string(),
  KAFKA_TLS: z.stringbool().default(false),
  /** A PEM file, for a broker whose certificate no public authority signed. It turns TLS on. */
  KAFKA_CA_FILE: z.string().optional(),
  /** The client's own certificate and key, as PEM files. They turn TLS on. */
  KAFKA_CERT_FILE: z.string().optional(),
  KAFKA_KEY_FILE: z.string().optional(),
  KAFKA_KEY_PASSWORD: z.string().optional(),
  /** By default `oauthbearer` if there is a source of tokens, and otherwise `scram-sha-512`. */
  KAFKA_SASL_MECHANISM: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['scram-sha-512', 'scram-sha-256', 'plain', 'oauthbearer']))
    .optional(),
  /** With `KAFKA_OAUTH_TOKEN_URL`, these two are the client's ID and secret. */
  KAFKA_SASL_USERNAME: z.string().optional(),
  KAFKA_SASL_PASSWORD: z.string().optional(),
  KAFKA_OAUTH_TOKEN_URL: wholeUrl('http', 'https')
    .refine((url) => !/^\w+:\/\/[^/]*@/.test(url), 'Must hold no user or password')
    .optional(),
  KAFKA_OAUTH_SCOPE: z.string().optional(),
  /** For tokens from elsewhere, such as the signer of Amazon MSK. It is called at each login. */
  oauthBearerProvider: z.custom<TokenProvider>().optional(),
}) {}
