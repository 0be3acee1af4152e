import { messageOf, SECOND } from '@app/service';
import { z } from 'zod';
import type { TokenProvider } from './settings.js';

interface Client {
  url: string;
  id: string;
  secret: string;
  scope: string | undefined;
}

const Grant = z.object({ access_token: z.string(), expires_in: z.coerce.number().default(0) });
type Grant = z.output<typeof Grant>;

/** Tokens from OAuth's client credentials grant. Each is reused for half of its lifetime. */
export function clientCredentials(client: Client): TokenProvider {
  let token = { value: '', renewAt: 0 };
  return async () => {
    const now = Date.now();
    if (now >= token.renewAt) {
      const grant = await request(client).catch((error: Error) => {
        throw new Error(`KAFKA_OAUTH_TOKEN_URL gave no token: ${messageOf(error.cause ?? error)}`);
      });
      token = { value: grant.access_token, renewAt: now + (grant.expires_in * SECOND) / 2 };
    }
    return { value: token.value };
  };
}

async function request({ url, id, secret, scope }: Client): Promise<Grant> {
  // RFC 6749, section 2.3.1: both parts are URL-encoded first.
  const login = btoa(`${encodeURIComponent(id)}:${encodeURIComponent(secret)}`);
  const reply = await fetch(url, {
    method: 'POST',
    headers: { authorization: `Basic ${login}` },
    body: new URLSearchParams({ grant_type: 'client_credentials', ...(scope && { scope }) }),
    redirect: 'error',
    signal: AbortSignal.timeout(3 * SECOND),
  });
  if (!reply.ok) throw new Error(`${reply.status} ${(await reply.text()).slice(0, 200)}`);
  // A parser's error would quote the reply, which may hold a token.
  const { data } = Grant.safeParse(await reply.json().catch(() => undefined));
  if (!data) throw new Error('Expected JSON with an access_token');
  return data;
}
