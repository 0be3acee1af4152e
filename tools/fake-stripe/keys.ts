import { setTimeout as sleep } from 'node:timers/promises';
import type { Behaviour, Fault } from './behaviour.js';
import { Refusal } from './objects.js';

export interface Reply {
  status: number;
  body: object;
  replayed?: true;
}

interface Stored {
  request: string;
  order: string | undefined;
  at: number;
  /** Undefined while the request runs. */
  reply?: Reply;
}

/** Idempotency keys. Once a request has begun to run, its reply is stored, whatever it is. */
export class Keys {
  private readonly stored = new Map<string, Stored>();

  constructor(private readonly behaviour: Behaviour) {}

  async use(
    key: string | undefined,
    { request, order }: Pick<Stored, 'request' | 'order'>,
    fault: Fault | undefined,
    run: () => object,
  ): Promise<Reply> {
    const { keyRetentionMs, latencyMs, slowMs } = this.behaviour.settings;
    const [earlier, at] = [key && this.stored.get(key), this.behaviour.now()];
    if (earlier && at < earlier.at + keyRetentionMs) return replay(earlier, request);

    const stored: Stored = { request, order, at };
    if (key) this.stored.set(key, stored);
    await sleep(fault === 'slow' ? slowMs : latencyMs);
    const reply = replyOf(run);
    const fails = fault === 'errorNoCharge' || fault === 'errorAfterCharge';
    return (stored.reply = fails ? toReply(new Refusal(500, 'Something went wrong')) : reply);
  }

  expire(order: string): number {
    const own = [...this.stored].filter(([, stored]) => stored.order === order);
    for (const [key] of own) this.stored.delete(key);
    return own.length;
  }
}

function replay({ request, reply }: Stored, repeated: string): Reply {
  if (request !== repeated) {
    const type = 'idempotency_error';
    throw new Refusal(400, 'This key was first used with other parameters.', { type });
  }
  if (!reply) {
    const code = 'idempotency_key_in_use';
    throw new Refusal(409, 'Another request with this key is in progress.', { code });
  }
  return { ...reply, replayed: true };
}

function replyOf(run: () => object): Reply {
  try {
    return { status: 200, body: run() };
  } catch (error) {
    if (error instanceof Refusal) return toReply(error);
    throw error;
  }
}

function toReply({ status, body }: Refusal): Reply {
  return { status, body };
}
