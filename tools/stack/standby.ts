import { rmSync } from 'node:fs';
import { postgresUrl, runSql } from './clients.js';
import { LOOPBACK } from './localise.js';
import { replaceData, runTool, serverPath, toolPath } from './postgres-tools.js';
import { user } from './server-user.js';
import type { Stack } from './stack.js';
import { freePort } from './state.js';
import { waitUntil } from './wait.js';

const NAME = 'standby';

/** An asynchronous streaming replica of the stack's Postgres. There is one at a time. */
export class Standby {
  private constructor(
    private readonly stack: Stack,
    /** Connects to it as the superuser. */
    readonly url: string,
  ) {}

  /** @param syncSlots Copies the failover slots, which needs Postgres 17. */
  static async start(stack: Stack, { syncSlots = false } = {}): Promise<Standby> {
    const [folder, primary] = [serverPath(stack, NAME), postgresUrl(stack)];
    await stack.supervisor(NAME).kill();
    rmSync(folder, { recursive: true, force: true });
    const options = ['--write-recovery-conf', '--checkpoint=fast', '--no-sync', '--no-manifest'];
    if (syncSlots) options.push('--create-slot', `--slot=${NAME}`);
    await runTool(stack, 'pg_basebackup', ...options, `--dbname=${primary}`, `--pgdata=${folder}`);

    const url = new URL(primary);
    url.port = String(await freePort());
    stack.supervisor(NAME).start({
      argv: [
        await toolPath(stack, 'postgres'),
        '-D',
        folder,
        '--wal_level=logical',
        `--port=${url.port}`,
        `--listen_addresses=${LOOPBACK}`,
        '--unix_socket_directories=',
        ...(syncSlots ? ['--hot_standby_feedback=on', '--sync_replication_slots=on'] : []),
      ],
      environment: { LC_ALL: 'C' },
      cwd: folder,
      user,
    });
    const standby = new Standby(stack, url.href);
    await standby.until('streams', `SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming'`);
    return standby;
  }

  /** Cuts it off from the primary. It has every earlier commit, and will lack every later one. */
  async lag(): Promise<void> {
    const [primary] = await runSql<{ lsn: string }>(
      postgresUrl(this.stack),
      'SELECT pg_current_wal_flush_lsn() AS lsn',
    );
    await this.until('catches up', `SELECT WHERE pg_last_wal_receive_lsn() >= '${primary!.lsn}'`);
    await runSql(this.url, `ALTER SYSTEM SET primary_conninfo = ''`);
    await runSql(this.url, 'SELECT pg_reload_conf()');
    await this.until('is cut off', 'SELECT WHERE NOT EXISTS (SELECT FROM pg_stat_wal_receiver)');
  }

  /** Kills the primary, promotes the standby and moves it to the primary's address. It has only synced slots. */
  async promote(): Promise<void> {
    await this.stack.kill('postgres');
    await runSql(this.url, 'SELECT pg_promote()');
    await this.stack.supervisor(NAME).stop('SIGINT');
    await replaceData(this.stack, serverPath(this.stack, NAME));
  }

  private async until(what: string, query: string): Promise<void> {
    await waitUntil(`the standby ${what}`, async () => (await runSql(this.url, query)).length > 0);
  }
}
