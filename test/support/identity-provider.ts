import { generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

export const CLIENT = { id: 'orders', secret: 'a secret: with +&%' };
/** Short, so that a test sees connections outlive their first token. */
const LIFETIME_S = 24;

/** An OAuth server on loopback, with the client credentials grant and its public key. */
export async function startIdentityProvider() {
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const keys = [{ ...publicKey.export({ format: 'jwk' }), kid: 'test', alg: 'RS256' }];
  const expiries: number[] = [];

  function tokenFor(sub: string, aud = 'kafka') {
    const iat = Math.floor(Date.now() / 1000);
    const claims = { sub, aud, iss: 'test', iat, exp: iat + LIFETIME_S };
    const signed = [{ alg: 'RS256', kid: 'test' }, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
      .join('.');
    expiries.push(claims.exp * 1000);
    return `${signed}.${sign('sha256', Buffer.from(signed), privateKey).toString('base64url')}`;
  }

  async function answer(request): Promise<[number, object]> {
    if (request.url === '/keys') return [200, { keys }];
    const form = new URLSearchParams(await text(request));
    const [id, secret] = atob(request.headers.authorization.slice('Basic '.length))
      .split(':')
      .map(decodeURIComponent);
    if (request.url !== '/token/' || form.get('grant_type') !== 'client_credentials')
      return [400, { error: 'invalid_request' }];
    if (id !== CLIENT.id || secret !== CLIENT.secret) return [401, { error: 'invalid_client' }];
    return [200, { access_token: tokenFor(id, form.get('scope') ?? ''), expires_in: LIFETIME_S }];
  }

  const server = createServer((request, reply) => {
    void answer(request).then(([status, body]) =>
      reply.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body)),
    );
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${(server.address() as any).port}`;
  return { url, tokenFor, expiries };
}
