import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { interpolate, type Variables } from './interpolation.js';
import { Advice, progress, ROOT } from './paths.js';

export { userVariables } from './env-file.js';
export type { Variables };

const port = z.string().refine(
  (mapping) => {
    const published = Number(/^127\.0\.0\.1:(\d+):\d+$/.exec(mapping)?.[1]);
    return published > 0 && published < 65_536;
  },
  {
    error: ({ input }) =>
      `Expected a port from 1 to 65535 on 127.0.0.1, and not ${String(input)}. Check .env`,
  },
);

const Service = z.object({
  /** None for an app, which is built. */
  image: z.string().default(''),
  command: z.array(z.string()).default([]),
  working_dir: z.string().optional(),
  environment: z.record(z.string(), z.coerce.string()).default({}),
  ports: z.array(port).default([]),
  env_file: z.never('Only Docker reads it. List the variables under environment').optional(),
  volumes: z.array(z.string()).default([]),
  depends_on: z.record(z.string(), z.unknown()).default({}),
});
export type Service = z.output<typeof Service>;
export type Services = Record<string, Service>;

type Written = Partial<Service> & {
  profiles?: string[];
  extends?: { file: string; service: string };
};

/** The variables that choose published ports. */
export function portVariables(files: string[]): string[] {
  return [...new Set(files.flatMap((file) => read(file).match(/(?<=\$\{?)\w+_PORT\b/g) ?? []))];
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
  const parsed = z.record(z.string(), Service).safeParse(Object.fromEntries(byDefault));
  if (parsed.success) return parsed.data;
  const { path, message } = parsed.error.issues[0]!;
  throw new Advice(`${files.join(', ')}: ${path.join('.')}: ${message}`);
}

function servicesIn(file: string, variables: Variables): Record<string, Written> {
  const warn = (name: string): string => {
    progress(`${file}: ${name} is not set, so it is empty`);
    return '';
  };
  const revive = (key: string, value: unknown): unknown => {
    try {
      if (key === 'environment') return toMap(value ?? {}, variables);
      return typeof value === 'string' ? interpolate(value, variables, warn) : value;
    } catch (error) {
      throw new Advice(`${file}: ${key}: ${(error as Error).message}`);
    }
  };
  const { services } = parse(read(file), {
    merge: true,
    customTags: [{ tag: '!override', collection: 'seq', resolve: (list) => list }],
  }) as { services: unknown };
  // As a copy, or what two services share by an anchor would be interpolated twice.
  return JSON.parse(JSON.stringify(services), revive) as Record<string, Written>;
}

/** It may be a list of `NAME=value`. A name without a value takes the user's, if there is one. */
function toMap(environment: object, variables: Variables): Record<string, unknown> {
  const entries: [string, unknown][] = Array.isArray(environment)
    ? environment.map((each: string) => each.split(/=(.*)/s, 2) as [string, unknown])
    : Object.entries(environment);
  const filled = entries.map(([name, value]) => [name, value ?? variables[name]] as const);
  return Object.fromEntries(filled.filter(([, value]) => value !== undefined));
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
