import { execa } from 'execa';
import { chownSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tagOf } from '../compose.js';
import { LOOPBACK } from '../localise.js';
import { Advice } from '../paths.js';
import { postgresBinaries } from '../prerequisites.js';
import { reachableFolder, user } from '../server-user.js';
import type { Context, Program } from './program.js';

/** Only the major version that made a data folder can open it. */
export function binariesForData(data: string): Promise<string> {
  const major = Number(readFileSync(join(data, 'PG_VERSION'), 'utf8'));
  const asked = askedVersion() ?? major;
  if (asked === major) return postgresBinaries({ major, isRequired: true });
  throw new Advice(
    `The data belongs to PostgreSQL ${major}. Unset POSTGRES_VERSION, or run: npm run stack -- reset`,
  );
}

/** New data gets the version that was asked for, or else the image's if that can be had. */
function binariesFor({ name, service, directory }: Context): Promise<string> {
  const data = join(directory, name, 'data');
  if (existsSync(data)) return binariesForData(data);
  const asked = askedVersion();
  const major = asked ?? Number.parseInt(tagOf(service));
  return postgresBinaries({ major, isRequired: asked !== undefined });
}

function askedVersion(): number | undefined {
  const { POSTGRES_VERSION: asked } = process.env;
  if (!asked) return undefined;
  if (/^\d+$/.test(asked)) return Number(asked);
  throw new Advice('POSTGRES_VERSION must be a major version, such as 17');
}

export const postgres: Program = {
  async prepare(context) {
    const { name, service, port, directory } = context;
    const bin = await binariesFor(context);
    const home = await reachableFolder(join(directory, name));
    const data = join(home, 'data');
    if (!existsSync(data)) {
      const [fresh, password] = [join(home, 'fresh'), join(home, 'password')];
      rmSync(fresh, { recursive: true, force: true });
      writeFileSync(password, service.environment.POSTGRES_PASSWORD ?? '', { mode: 0o600 });
      if (user) for (const path of [home, password]) chownSync(path, user.uid, user.gid);
      const options = [
        '--username=postgres',
        `--pwfile=${password}`,
        '--auth=scram-sha-256',
        '--encoding=UTF8',
        '--no-locale',
      ];
      await execa(join(bin, 'initdb'), [...options, fresh], { ...user, cwd: home });
      renameSync(fresh, data);
    }
    const local = [
      `--port=${port}`,
      `--listen_addresses=${LOOPBACK}`,
      '--unix_socket_directories=',
    ];
    return {
      argv: [join(bin, 'postgres'), '-D', data, ...service.command.slice(1), ...local],
      environment: { LC_ALL: 'C' },
      cwd: home,
      user,
    };
  },

  async isReady(context) {
    const probe = join(await binariesFor(context), 'pg_isready');
    const options = ['-h', LOOPBACK, '-p', String(context.port), '-U', 'postgres'];
    return !(await execa(probe, options, { reject: false })).failed;
  },

  stopSignal: 'SIGINT',
};

export const psql: Program = {
  async prepare(context) {
    const { command, environment, depends_on } = context.service;
    const [server = context.name] = Object.keys(depends_on);
    await execa(join(await binariesFor({ ...context, name: server }), 'psql'), command.slice(1), {
      env: { PGDATABASE: 'postgres', ...environment },
    });
    return undefined;
  },
  isReady: () => Promise.resolve(true),
};
