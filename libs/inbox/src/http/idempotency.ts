import { Database, type Transaction } from '@app/database';
import { crashPoint, Problem, validTraceparent } from '@app/service';
import { createParamDecorator, Injectable } from '@nestjs/common';
import { ApiHeader } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { InboxService, type Claim, type Outcome } from '../core/inbox.service.js';

/** Up to 255 printable ASCII characters, with no space at either end. */
const KEY = /^[!-~]([ -~]{0,253}[!-~])?$/;

export interface IdempotentRequest {
  readonly key: string;
  readonly traceparent: string | undefined;
  readonly reply: FastifyReply;
}

/** Requires an `Idempotency-Key` header, bare or quoted, and documents it. */
export const Idempotent = createParamDecorator(
  (_: unknown, context): IdempotentRequest => {
    const http = context.switchToHttp();
    const { headers } = http.getRequest<FastifyRequest>();
    const given = String(headers['idempotency-key'] ?? '');
    const key = /^"(.*)"$/.exec(given)?.[1]?.replace(/\\(["\\])/g, '$1') ?? given;
    if (!KEY.test(key)) {
      const message = given ? 'Must be 1 to 255 printable ASCII characters' : 'Header is required';
      throw Problem.invalid([{ path: ['Idempotency-Key'], message }]);
    }
    return { key, traceparent: validTraceparent(headers.traceparent), reply: http.getResponse() };
  },
  [
    (target: object, method: string | symbol | undefined): void => {
      ApiHeader({
        name: 'Idempotency-Key',
        required: true,
        description: 'A retry under the same key gets the first reply. Change it for new work',
        schema: { type: 'string', pattern: KEY.source, example: 'my-first-key' },
      })(target, method!, Object.getOwnPropertyDescriptor(target, method!)!);
    },
  ],
);

export interface RequestClaim<Result> extends Pick<Claim<Result>, 'scope' | 'intent' | 'work'> {
  /** For work that waits on row locks, and would hold up all that shared its transaction. */
  alone?: boolean;
}

/** The inbox, for HTTP: the key is the operation ID, and the reply is the stored result. */
@Injectable()
export class Idempotency {
  private readonly shared: <Result>(claim: Claim<Result>) => Promise<Outcome<Result>>;

  constructor(
    private readonly inbox: InboxService,
    private readonly database: Database,
  ) {
    this.shared = inbox.lane('requests');
  }

  async once<Result>(
    { key, reply }: IdempotentRequest,
    { alone, ...rest }: RequestClaim<Result>,
  ): Promise<Result> {
    const claim = { ...rest, operationId: key };
    const outcome = await (alone
      ? this.database.transaction((tx: Transaction) => this.inbox.applyIn(tx, claim))
      : this.shared(claim));
    if (!('result' in outcome)) {
      throw new Problem(
        422,
        'Idempotency-Key: Was already used for another request. Use a new key',
      );
    }
    crashPoint('before-reply', () => claim);
    if (outcome.kind === 'replayed') reply.header('idempotent-replayed', 'true');
    return outcome.result;
  }
}
