import { isIP } from 'node:net';
import { z } from 'zod';
import { explain } from '../runtime/errors.js';

type Environment = Readonly<Record<string, unknown>>;

export class BadConfiguration extends Error {}

/** Makes the base of an injectable class whose fields are validated environment variables. */
export function settings<Shape extends z.ZodRawShape>(
  shape: Shape,
): new (environment?: Environment) => Readonly<z.output<z.ZodObject<Shape>>> {
  const schema = z.object(shape);
  return class {
    constructor(environment: Environment = process.env) {
      // Compose passes a variable that is not set as an empty string. A blank one would read as 0.
      const given = Object.fromEntries(
        Object.entries(environment).filter(([, value]) =>
          typeof value === 'string' ? value.trim() : value,
        ),
      );
      const parsed = schema.safeParse(given, {
        error: (issue) => (issue.input === undefined ? 'Not set' : undefined),
      });
      if (!parsed.success) throw new BadConfiguration(explain(parsed.error.issues));
      Object.assign(this, parsed.data);
    }
  } as ReturnType<typeof settings<Shape>>;
}

export function positive(fallback: number): z.ZodDefault<z.ZodCoercedNumber> {
  return z.coerce.number().int().positive().default(fallback);
}

/** `CLOCK_SKEW_MS`: how far apart the clocks of any two machines may be, the provider's included. */
export const clockSkew = positive(5000);

/**
 * A URL in which every character means what it seems to. A parser would drop a fragment or a line
 * break, and would take the start of a password that has a `/` or `?` for the host.
 */
export function wholeUrl(...schemes: string[]): z.ZodString {
  const starts = schemes.map((scheme) => `${scheme}://`);
  const must = (error: string): { error: string; abort: true } => ({ error, abort: true });
  return z
    .string()
    .trim()
    .refine(
      (url) => starts.some((start) => url.toLowerCase().startsWith(start)),
      must(`Must start with ${starts.join(' or ')}`),
    )
    .refine(
      (url) => !/[\s\\#]|%(?![\da-f]{2})|^\w+:\/\/[^@]*\/[^?]*@|^\w+:\/\/[^@/]*\?.*@/i.test(url),
      must('Must have any space, \\, # or %, and any / or ? in a password, percent-encoded'),
    )
    .refine(
      // The URL standard has no form for a login without a host, which a Unix socket needs.
      (url) => /^[^,;]*$/.test(URL.parse(url.replace('@/', '@socket/'))?.host ?? ','),
      must('Must be a URL with one host, and a port of up to 65535'),
    );
}

/** As `httpUrl`, for a client that sends the `user:password@` in it. */
export const httpUrlWithLogin = wholeUrl('http', 'https')
  .refine((url) => !/^\w+:\/\/([^/]*@)?(\/|$)/.test(url), 'Must have a host')
  .refine((url) => !url.includes('?'), 'Must have no query')
  .overwrite((url) => url.replace(/\/+$/, ''));

/** Where an API is. It may have a path, and loses its last slash: call `${url}/route`. */
export const httpUrl = httpUrlWithLogin.refine(
  (url) => !/^\w+:\/\/[^/]*@/.test(url),
  'Must have no user or password',
);

export class ServiceSettings extends settings({
  HOST: z
    .string()
    .trim()
    .overwrite((host) => host.replace(/^\[(.*)\]$/, '$1'))
    .refine((host) => isIP(host) || /^[\w.-]+$/.test(host), {
      error: 'Expected a name or an IP address, with no scheme or port',
    })
    .default('127.0.0.1'),
  PORT: z.coerce.number().int().min(0).max(65_535).default(3000),
  DEMO_MODE: z.stringbool().default(false),
  LOG_LEVEL: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['debug', 'log', 'warn', 'error']))
    .default('log'),
}) {}

/** Leaves its items out unless `DEMO_MODE` is on. `ServiceSettings` reports a bad value. */
export function inDemoMode<Item>(...items: Item[]): Item[] {
  return z.stringbool().safeParse(process.env.DEMO_MODE).data ? items : [];
}

/** A bearer token. The demo's tokens are public, so they open nothing outside `DEMO_MODE`. */
export function token(): z.ZodString {
  return z
    .string()
    .regex(/^[!-~]+$/, 'Must be printable ASCII without spaces')
    .refine((value) => !/^demo-\w+-token$/.test(value) || inDemoMode(value).length > 0, {
      error: 'Is a public demo token. Set a secret one, or DEMO_MODE=true',
    });
}
