import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { parse } from 'yaml';
import { z } from 'zod';
import { Advice, ROOT } from './paths.js';

export type Variables = Record<string, string>;

const Service = z.object({
  /** None for an app, which is built. */
  image: z.string().default(''),
  command: z.array(z.string()).default([]),
  working_dir: z.string().optional(),
  environment: z.record(z.string(), z.coerce.string()).default({}),
  ports: z.array(z.string().regex(/^127\.0\.0\.1:\d+:\d+$/)).default([]),
  volumes: z.array(z.string()).default([]),
  depends_on: z.record(z.string(), z.unknown()).default({}),
});
export type Service = z.output<typeof Service>;
export type Services = Record<string, Service>;

type Written = Partial<Service> & {
  profiles?: string[];
  extends?: { file: string; service: string };
};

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
  const merged: Record<string, Written> = {};
  for (const file of files) {
    for (const [name, next] of Object.entries(servicesIn(file, variables))) {
      const base = next.extends && servicesIn(next.extends.file, variables)[next.extends.service];
      merged[name] = override(base ?? merged[name] ?? {}, next);
    }
  }
  const byDefault = Object.entries(merged).filter(([, { profiles }]) => !profiles);
  return z.record(z.string(), Service).parse(Object.fromEntries(byDefault));
}

function servicesIn(file: string, variables: Variables): Record<string, Written> {
  const interpolate = (_key: unknown, value: unknown): unknown =>
    typeof value === 'string'
      ? value.replace(VARIABLE, (_, name?: string, fallback = '') =>
          name ? variables[name] || String(fallback) : '$',
        )
      : value;
  const { services } = parse(read(file), interpolate, {
    merge: true,
    customTags: [{ tag: '!override', collection: 'seq', resolve: (list) => list }],
  }) as { services: Record<string, Written> };
  return services;
}

/** Ports are replaced, which compose does for `ports: !override`. Volumes merge by their target. */
function override(last: Written, next: Written): Written {
  const volumes = [...(last.volumes ?? []), ...(next.volumes ?? [])];
  return {
    ...last,
    ...next,
    environment: { ...last.environment, ...next.environment },
    depends_on: { ...last.depends_on, ...next.depends_on },
    volumes: [...new Map(volumes.map((volume) => [volume.split(':')[1], volume])).values()],
  };
}

export function tagOf({ image }: Service): string {
  return image.split(':')[1] ?? '';
}

function read(file: string): string {
  const path = resolve(ROOT, file);
  if (!existsSync(path)) throw new Advice(`There is no ${file}. Check COMPOSE_FILE`);
  return readFileSync(path, 'utf8');
}
