import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { parse } from 'yaml';
import { z } from 'zod';
import { ROOT } from './paths.js';

export type Variables = Record<string, string>;

const Service = z.object({
  image: z.string(),
  command: z.array(z.string()).default([]),
  environment: z.record(z.string(), z.coerce.string()).default({}),
  ports: z.array(z.string().regex(/^127\.0\.0\.1:\d+:\d+$/)).default([]),
  volumes: z.array(z.string()).default([]),
  depends_on: z.record(z.string(), z.unknown()).default({}),
  profiles: z.array(z.string()).optional(),
});
export type Service = z.output<typeof Service>;
export type Services = Record<string, Service>;

/** `${NAME}`, `${NAME:-default}` and the escape `$$`. */
const VARIABLE = /\$\$|\$\{(\w+)(?::-([^}]*))?\}/g;

/** As for compose, the environment outranks `.env`. */
export function userVariables(): Variables {
  const file = join(ROOT, '.env');
  const text = existsSync(file) ? new TextDecoder().decode(readFileSync(file)) : '';
  return { ...parseEnv(text), ...process.env } as Variables;
}

/** The variables that choose published ports. */
export function portVariables(files: string[]): string[] {
  const names = files.flatMap((file) =>
    [...read(file).matchAll(VARIABLE)].map(([, name]) => name ?? ''),
  );
  return [...new Set(names.filter((name) => name.endsWith('_PORT')))];
}

/** Reads the services that start by default. A later file overrides an earlier one. */
export function readCompose(files: string[], variables: Variables): Services {
  const interpolate = (_key: unknown, value: unknown): unknown =>
    typeof value === 'string'
      ? value.replace(VARIABLE, (_, name?: string, fallback = '') =>
          name ? variables[name] || String(fallback) : '$',
        )
      : value;
  const merged: Record<string, Partial<Service>> = {};
  for (const file of files) {
    const { services } = parse(read(file), interpolate, { merge: true }) as {
      services: typeof merged;
    };
    for (const [name, next] of Object.entries(services)) {
      const last = merged[name];
      merged[name] = {
        ...last,
        ...next,
        environment: { ...last?.environment, ...next.environment },
        depends_on: { ...last?.depends_on, ...next.depends_on },
        volumes: [...(last?.volumes ?? []), ...(next.volumes ?? [])],
      };
    }
  }
  const services = Object.entries(z.record(z.string(), Service).parse(merged));
  return Object.fromEntries(services.filter(([, { profiles }]) => !profiles));
}

export function tagOf({ image }: Service): string {
  return image.split(':')[1] ?? '';
}

function read(file: string): string {
  return readFileSync(file.startsWith('/') ? file : join(ROOT, file), 'utf8');
}
