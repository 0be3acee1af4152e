import { crashPoint } from '@app/service';
import { keyOf, type Effect } from '../effect.entity.js';
import {
  ProviderUnavailable,
  type Adapter,
  type Answer,
  type Call,
  type Receipt,
} from '../provider.js';

/** A worker's hold on an effect. Both methods throw if it is lost. */
export interface Lease {
  /** Makes it last for one more call. */
  keep(): Promise<void>;
  save(change: Partial<Pick<Effect, 'state' | 'sent'>>): Promise<void>;
}

/** The calls of one attempt. One that the provider does not offer finds nothing. */
export class Calls {
  readonly made: string[] = [];
  private state: unknown;

  constructor(
    private readonly effect: Effect,
    private readonly provider: Adapter,
    private readonly lease: Lease,
    private readonly traceparent?: string,
  ) {
    this.state = effect.state ?? undefined;
  }

  /** It does not keep the lease, since nothing may come between a look at the clock and this. */
  send(): Promise<Answer> {
    const { request } = this.effect;
    crashPoint('before-provider-call', () => request);
    this.made.push('send');
    return this.provider.send(this.callFor()).finally(() => {
      crashPoint('after-provider-call', () => request);
    });
  }

  /** For a provider without keys, the database remembers that the request has gone. */
  async sendOnce(): Promise<Answer> {
    await this.lease.save({ sent: true });
    return this.send().catch(async (error: unknown) => {
      if (error instanceof ProviderUnavailable) await this.lease.save({ sent: false });
      throw error;
    });
  }

  async search(): Promise<Receipt[]> {
    return this.provider.search?.(await this.begin('search')) ?? [];
  }

  async lookup(generation?: number): Promise<Answer | undefined> {
    const answer = await this.provider.lookup?.(await this.begin('lookup', generation));
    return this.cancelIfUnwanted(answer);
  }

  async close(generation?: number): Promise<Answer | undefined> {
    if (!this.provider.close) return this.lookup(generation);
    return this.cancelIfUnwanted(await this.provider.close(await this.begin('close', generation)));
  }

  async retrieve(id: string): Promise<Answer | undefined> {
    return this.cancelIfUnwanted(await this.provider.retrieve?.(await this.begin('retrieve'), id));
  }

  private async cancelIfUnwanted(answer: Answer | undefined): Promise<Answer | undefined> {
    const isUnwanted = this.effect.goal === 'abort' || this.effect.goal === 'withdraw';
    if (answer?.kind !== 'accepted' || !isUnwanted || !this.provider.cancel) return answer;
    return this.provider.cancel(await this.begin('cancel'), answer.id);
  }

  private async begin(name: string, generation?: number): Promise<Call> {
    await this.lease.keep();
    this.made.push(name);
    return this.callFor(generation);
  }

  private callFor(generation = this.effect.generation): Call {
    const call = { ...plainCall({ ...this.effect, generation }), traceparent: this.traceparent };
    if (generation !== this.effect.generation) return call;
    const save = async (state: unknown): Promise<void> => {
      await this.lease.save({ state });
      this.state = state;
    };
    return { ...call, state: this.state, save };
  }
}

/** A call that neither reads nor saves an adapter's state. */
export function plainCall({ id, generation, request }: Effect): Call {
  const key = keyOf({ id, generation });
  return { key, reference: id, request, state: undefined, save: async () => {} };
}
