import type { Mechanism, OauthbearerProviderResponse } from 'kafkajs';
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

const { request } = require('kafkajs/src/protocol/sasl/oauthBearer') as {
  request: (options: object, token: object) => Promise<{ encode(): Promise<Buffer> }>;
};

/** The broker's reply follows its length. It is empty if the token is good (RFC 7628). */
const response = {
  decode: (bytes: Buffer): Buffer => bytes.subarray(4),
  parse(refusal: Buffer): void {
    if (refusal.length === 0) return;
    throw new Error(`SASL OAUTHBEARER authentication failed: ${refusal.toString()}`);
  },
};

/** kafkajs's own OAUTHBEARER takes a refusal for a success, and then fails with no cause. */
export function oauthBearer(getToken: () => Promise<OauthbearerProviderResponse>): Mechanism {
  return {
    mechanism: 'oauthbearer',
    authenticationProvider: ({ saslAuthenticate }) => ({
      async authenticate(): Promise<void> {
        await saslAuthenticate({ request: await request({}, await getToken()), response });
      },
    }),
  };
}
