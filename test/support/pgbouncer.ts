import { execa } from 'execa';
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import which from 'which';
import { isListening } from '../../tools/stack/programs/program.js';
import { user } from '../../tools/stack/server-user.js';
import { freePort } from '../../tools/stack/state.js';
import { waitUntil } from '../../tools/stack/wait.js';

/** Null where it is not installed. */
export const pgbouncer = which.sync('pgbouncer', {
  nothrow: true,
  path: `${process.env.PATH}:/usr/sbin`,
});

/**
 * PgBouncer in transaction mode, in front of some databases. It takes its sessions in turn, so a
 * client's next transaction is likely to get another.
 * @returns the URL of each database, which names it by an alias.
 */
export async function startPgBouncer(direct: string[], chosenPort?: number) {
  const [port, targets] = [chosenPort ?? (await freePort()), direct.map((url) => new URL(url))];
  const folder = mkdtempSync(join(tmpdir(), 'pgbouncer-'));
  chmodSync(folder, 0o755);
  const logins = targets.map(({ username, password }) => `"${username}" "${password}"\n`);
  writeFileSync(join(folder, 'users'), logins.join(''), { mode: 0o644 });
  const lines = [
    '[databases]',
    ...targets.map(
      (url, index) =>
        `pool${index} = host=${url.hostname} port=${url.port} dbname='${url.pathname.slice(1)}'`,
    ),
    '[pgbouncer]',
    'listen_addr = 127.0.0.1',
    `listen_port = ${port}`,
    'unix_socket_dir =',
    'auth_type = scram-sha-256',
    'auth_file = users',
    'pool_mode = transaction',
    'server_round_robin = 1',
    'server_login_retry = 1',
  ];
  writeFileSync(join(folder, 'pgbouncer.ini'), `${lines.join('\n')}\n`, { mode: 0o644 });
  const server = execa(pgbouncer!, ['pgbouncer.ini'], { ...user, cwd: folder, reject: false });
  await waitUntil('PgBouncer listens', () => isListening(port));
  return {
    urls: targets.map(
      ({ username, password }, index) =>
        `postgres://${username}:${password}@127.0.0.1:${port}/pool${index}`,
    ),
    stop: async () => {
      server.kill('SIGKILL');
      await server;
      rmSync(folder, { recursive: true });
    },
  };
}
