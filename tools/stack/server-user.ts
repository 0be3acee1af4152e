import { execa } from 'execa';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { dirname } from 'node:path';
import type { Command } from './supervisor.js';

/** Postgres refuses to run as root. */
export const user: Command['user'] =
  process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;

/** Makes a folder that this user can reach. Under /root, for one, it is a link to another. */
export async function reachableFolder(path: string): Promise<string> {
  if (!existsSync(path)) {
    mkdirSync(dirname(path), { recursive: true });
    const { failed } = await execa('test', ['-x', dirname(path)], {
      ...user,
      cwd: '/',
      reject: false,
    });
    rmSync(path, { force: true });
    if (failed) symlinkSync(mkdtempSync('/var/tmp/charge-once-'), path);
    else mkdirSync(path);
    chmodSync(path, 0o755);
  }
  return realpathSync(path);
}
