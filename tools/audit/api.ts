import { Pool } from 'undici';

export interface Reply<Body> {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  body: Body;
}

export interface RequestOptions {
  /** Text and bytes are sent as they are, and anything else as JSON. */
  body?: unknown;
  /** The `Idempotency-Key`. */
  key?: string;
  headers?: Record<string, string | undefined>;
}

export type Method = 'GET' | 'POST' | 'PUT' | 'DELETE';

/** A client for one service. It picks the token by the path. */
export class Api {
  private readonly pool: Pool;

  constructor(
    readonly url: string,
    private readonly tokens: { main?: string | undefined; ops?: string | undefined },
    timeoutMs = 30_000,
  ) {
    this.pool = new Pool(url, { headersTimeout: timeoutMs, bodyTimeout: timeoutMs });
  }

  /** Returns the reply, whatever its status. */
  async send<Body>(
    method: Method,
    path: string,
    { body, key, headers }: RequestOptions = {},
  ): Promise<Reply<Body>> {
    const token = path.startsWith('/ops') ? this.tokens.ops : this.tokens.main;
    const reply = await this.pool.request({
      method,
      path,
      headers: {
        authorization: token && `Bearer ${token}`,
        'content-type': body === undefined ? undefined : 'application/json',
        'idempotency-key': key,
        ...headers,
      },
      body: typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body),
    });
    const isJson = String(reply.headers['content-type']).includes('json');
    const text = await reply.body.text();
    return {
      status: reply.statusCode,
      headers: reply.headers,
      body: (isJson && text ? JSON.parse(text) : text) as Body,
    };
  }

  /** Returns the body of a 2xx reply, and throws on any other. */
  async expect<Body>(method: Method, path: string, options?: RequestOptions): Promise<Body> {
    const { status, body } = await this.send<Body>(method, path, options);
    if (status >= 300)
      throw new Error(`${method} ${path} answered ${status}: ${JSON.stringify(body)}`);
    return body;
  }

  get<Body>(path: string): Promise<Body> {
    return this.expect('GET', path);
  }

  post<Body>(path: string, body?: unknown, key?: string): Promise<Body> {
    return this.expect('POST', path, { body, key });
  }

  async *pages<Page extends { nextCursor: string | null }>(path: string): AsyncGenerator<Page> {
    for (let cursor: string | null = ''; cursor !== null;) {
      const page: Page = await this.get(
        cursor ? `${path}${path.includes('?') ? '&' : '?'}cursor=${cursor}` : path,
      );
      yield page;
      cursor = page.nextCursor;
    }
  }

  /** Every item of a list. */
  async all<Item>(path: string): Promise<Item[]> {
    const items: Item[] = [];
    const first = `${path}${path.includes('?') ? '&' : '?'}limit=500`;
    for await (const page of this.pages<{ items: Item[]; nextCursor: string | null }>(first))
      items.push(...page.items);
    return items;
  }
}

export interface Apis {
  orders: Api;
  billing: Api;
  provider: Api;
}
