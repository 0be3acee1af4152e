import { execa } from 'execa';
import { chownSync, existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LOOPBACK } from '../localise.js';
import { binariesOf } from '../prerequisites.js';
import { reachableFolder, user } from '../server-user.js';
import type { Program } from './program.js';

export const postgres: Program = {
  async prepare({ name, service, port, directory }) {
    const bin = await binariesOf('postgres');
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

  async isReady({ port }) {
    const probe = join(await binariesOf('postgres'), 'pg_isready');
    return !(
      await execa(probe, ['-h', LOOPBACK, '-p', String(port), '-U', 'postgres'], { reject: false })
    ).failed;
  },

  stopSignal: 'SIGINT',
};

export const psql: Program = {
  async prepare({ service: { command, environment } }) {
    await execa(join(await binariesOf('postgres'), 'psql'), command.slice(1), {
      env: { PGDATABASE: 'postgres', ...environment },
    });
    return undefined;
  },
  isReady: () => Promise.resolve(true),
};
