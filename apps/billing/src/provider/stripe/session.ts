import type Stripe from 'stripe';

/** The SDK for one method of the adapter. All of that method's requests share one deadline. */
export class Session {
  private readonly deadline: number;

  constructor(
    readonly stripe: Stripe,
    timeoutMs: number,
  ) {
    this.deadline = Date.now() + timeoutMs;
  }

  options(idempotencyKey?: string): Stripe.RequestOptions {
    const timeout = this.deadline - Date.now();
    if (timeout <= 0) throw new Error('Stripe did not answer in time');
    return idempotencyKey ? { timeout, idempotencyKey } : { timeout };
  }

  /** Every page of a list. The SDK's own paging would give each page the whole timeout. */
  async all<Item>(
    read: (last?: Page<Item>) => Promise<Page<Item>>,
    last?: Page<Item>,
  ): Promise<Item[]> {
    const page = await read(last);
    return page.has_more ? [...page.data, ...(await this.all(read, page))] : page.data;
  }
}

interface Page<Item> {
  data: Item[];
  has_more: boolean;
  next_page?: string | null;
}

export function timeOf({ created }: { created: number }): string {
  return new Date(created * 1000).toISOString();
}
