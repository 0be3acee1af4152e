import { crashPoint, Problem, TryLater, validTraceparent, type HttpReply } from '@app/service';
import { createParamDecorator, Injectable } from '@nestjs/common';
import { ApiHeader } from '@nestjs/swagger';
import type { IncomingMessage } from 'node:http';
import { ClaimInProgress } from '../core/claims.js';
import { InboxService, type Claim } from '../core/inbox.service.js';
import { InboxSettings } from '../inbox.settings.js';
import { KEY, readKey } from './idempotency-key.js';

/** Express's request is Node's own. Fastify's holds that as `raw`. */
type Request = IncomingMessage & {
  raw?: IncomingMessage;
  user?: { sub?: string | number; id?: string | number };
};

export interface IdempotentRequest {
  readonly key: string;
  readonly traceparent: string | undefined;
  readonly request: Request;
  readonly reply: HttpReply;
}

/** Requires an `Idempotency-Key` header, and documents it. */
export const Idempotent = createParamDecorator(
  (_: unknown, context): IdempotentRequest => {
    const http = context.switchToHttp();
    const request = http.getRequest<Request>();
    return {
      key: readKey((request.raw ?? request).rawHeaders),
      traceparent: validTraceparent(request.headers.traceparent),
      request,
      reply: http.getResponse(),
    };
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

export type RequestClaim<Result> = Pick<
  Claim<Result>,
  'scope' | 'intent' | 'work' | 'sharedTransaction' | 'locks'
>;

/** The inbox, for HTTP: the key is the operation ID, and the reply is the stored result. */
@Injectable()
export class Idempotency {
  constructor(
    private readonly inbox: InboxService,
    private readonly config: InboxSettings,
  ) {}

  async once<Result>(
    { key, request, reply }: IdempotentRequest,
    wanted: RequestClaim<Result>,
  ): Promise<Result> {
    const claim = { ...wanted, operationId: key, caller: this.callerOf(request) };
    const outcome = await this.inbox.apply(claim).catch((error: unknown) => {
      if (error instanceof TryLater)
        reply.header('retry-after', `${error.extra.retryAfterSeconds}`);
      if (!(error instanceof ClaimInProgress)) throw error;
      throw new Problem(409, 'Idempotency-Key: Its first request is still running. Try again');
    });
    if (outcome.kind === 'expired') {
      throw new Problem(
        410,
        'Idempotency-Key: Its request was carried out, and the reply is no longer kept',
      );
    }
    if (outcome.kind === 'conflict') {
      throw new Problem(
        422,
        'Idempotency-Key: Was already used for another request. Use a new key',
      );
    }
    crashPoint('before-reply', () => claim);
    if (outcome.kind === 'replayed') reply.header('idempotent-replayed', 'true');
    return outcome.result;
  }

  private callerOf(request: Request): string | undefined {
    const { caller = signedInUser } = this.config;
    return caller(request)?.toString();
  }
}

/** The user that an authentication guard has put on the request. */
function signedInUser({ user }: Request): string | number | undefined {
  if (!user) return undefined;
  const name = user.sub ?? user.id;
  if (name !== undefined && name !== null) return name;
  // Without a name, one user could get the reply that was stored for another.
  throw new Error('request.user has no `sub` or `id`. Give InboxModule.forRoot a `caller`');
}
