import { Api } from '@app/audit';
import { explain } from '@app/service';
import fastify from 'fastify';
import { ZodError } from 'zod';
import { Account } from './account.js';
import { addApi } from './api.js';
import { Behaviour } from './behaviour.js';
import { addControl } from './control.js';
import { Events } from './events.js';
import { Keys } from './keys.js';
import { newId, Refusal } from './objects.js';

/**
 * A stateful stand-in for Stripe on loopback, for the tests and the chaos run. It keeps the rules
 * that Stripe documents, the unkind ones above all, and has the mock provider's control routes.
 */
export class FakeStripe {
  private readonly closing = new AbortController();
  private readonly server = fastify({ forceCloseConnections: true });
  private readonly secretKey = newId('sk_test');
  private readonly controlToken = newId('control');
  readonly behaviour = new Behaviour();
  readonly events = new Events(this.behaviour, this.closing.signal);
  readonly account = new Account(this.behaviour, this.events);
  readonly keys = new Keys(this.behaviour);
  /** By kind and order: how to finish a request that was answered 500 and has done nothing yet. */
  readonly unfinished = new Map<string, () => void>();
  /** A client for the control routes. */
  control!: Api;

  static async start(): Promise<FakeStripe> {
    const fake = new FakeStripe();
    await fake.listen();
    return fake;
  }

  /** What switches billing over to it. */
  get variables(): Record<string, string> {
    return {
      PROVIDER: 'stripe',
      STRIPE_URL: this.control.url,
      STRIPE_SECRET_KEY: this.secretKey,
      STRIPE_WEBHOOK_SECRET: this.events.secret,
    };
  }

  sendWebhooksTo(billingUrl: string): void {
    this.events.endpoint = `${billingUrl}/provider-webhooks/stripe`;
  }

  async stop(): Promise<void> {
    this.closing.abort();
    await this.server.close();
  }

  private async listen(): Promise<void> {
    const { server } = this;
    server.addContentTypeParser(
      'application/x-www-form-urlencoded',
      { parseAs: 'string' },
      (_, body, done) => done(null, body),
    );
    server.addHook('onRequest', async ({ url, headers }, reply) => {
      const date = new Date(this.behaviour.now()).toUTCString();
      reply.headers({ date, 'request-id': newId('req') });
      const token = url.startsWith('/control') ? this.controlToken : this.secretKey;
      if (headers.authorization !== `Bearer ${token}`) throw new Refusal(401, 'Invalid API key');
    });
    server.setErrorHandler((error, _, reply) => {
      const refusal = error instanceof ZodError ? new Refusal(400, explain(error.issues)) : error;
      if (!(refusal instanceof Refusal)) throw error;
      return reply.status(refusal.status).send(refusal.body);
    });
    addApi(server, this);
    addControl(server, this);
    const url = await server.listen({ host: '127.0.0.1', port: 0 });
    this.control = new Api(url, { main: this.controlToken });
  }
}
