import { Api, type Method, type Reply, type RequestOptions } from '@app/audit';
import { messageOf, Problem, SECOND } from '@app/service';

/** A client for one part of the stack, whose errors name that part. */
export class Service extends Api {
  constructor(
    private readonly name: string,
    url: string,
    tokens: { main?: string; ops?: string } = {},
  ) {
    super(url, tokens, 10 * SECOND);
  }

  override send<Body>(
    method: Method,
    path: string,
    options?: RequestOptions,
  ): Promise<Reply<Body>> {
    return super.send<Body>(method, path, options).catch((error: unknown) => {
      throw new Problem(503, `${this.name} does not answer: ${messageOf(error)}`);
    });
  }

  /** For handing the answer on to the demo's own caller. A refusal keeps its status and its cause. */
  async relay<Body>(method: Method, path: string, options?: RequestOptions): Promise<Reply<Body>> {
    const reply = await this.send<Body>(method, path, options);
    if (reply.status < 300) return reply;
    const { detail = `${this.name} answered ${reply.status}` } = reply.body as { detail?: string };
    throw new Problem(reply.status, detail);
  }
}
