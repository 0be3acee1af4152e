import type { Variables } from '../stack/compose.js';
import { settingsFromHost } from '../stack/from-host.js';
import { Advice } from '../stack/paths.js';
import { Api, type Apis, type Method, type Reply, type RequestOptions } from './api.js';

/** A client for one of the three ledgers. When it cannot read, its error says what to do. */
export class LedgerApi extends Api {
  private readonly prefix: string;

  /** `NAME_URL` and `NAME_TOKEN` outrank what the compose file says about the service. */
  constructor(
    private readonly name: keyof Apis,
    variables: Variables,
  ) {
    const prefix = name.toUpperCase();
    const { HOST, PORT, API_TOKEN, OPS_TOKEN, PROVIDER_TOKEN } = settingsFromHost(name, variables);
    const url = variables[`${prefix}_URL`] || `http://${HOST}:${PORT}`;
    if (!/^https?:\/\/[^/?#@]+\/?$/.test(url) || !URL.canParse(url))
      throw new Advice(`${prefix}_URL must be like https://${name}.example.com, with no path`);
    super(url, {
      main: variables[`${prefix}_TOKEN`] || (API_TOKEN ?? PROVIDER_TOKEN),
      ops: OPS_TOKEN,
    });
    this.prefix = prefix;
  }

  override async send<Body>(
    method: Method,
    path: string,
    options?: RequestOptions,
  ): Promise<Reply<Body>> {
    const service = `The ${this.name} service at ${this.url}`;
    const reply = await super
      .send<Body>(method, path, options)
      .catch((error: NodeJS.ErrnoException) => {
        const cause = error.code ?? error.message;
        throw new Advice(
          `${service} does not answer (${cause}). Start it, or set ${this.prefix}_URL`,
        );
      });
    const trouble = this.troubleWith(path, reply);
    if (trouble) throw new Advice(`${service} ${trouble}`);
    return reply;
  }

  private troubleWith(path: string, { status, body }: Reply<unknown>): string | undefined {
    if (status === 401 || status === 403) return `refuses the token. Set ${this.prefix}_TOKEN`;
    if (status >= 500) return `answered ${status} to ${path}. See its /health/ready, and its log`;
    if (status === 404 && path.startsWith('/control/ledger'))
      return 'has no /control/ledger. Only the mock provider has it, and only with DEMO_MODE=true';
    const isAboutOneOrder = path.startsWith('/orders/');
    if (!isAboutOneOrder && (status !== 200 || typeof body !== 'object'))
      return `answered ${status} to ${path}, with no ledger. Check ${this.prefix}_URL`;
    return undefined;
  }
}
