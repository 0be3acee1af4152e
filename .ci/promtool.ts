import { execa } from 'execa';
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import which from 'which';
import { Advice, progress, ROOT } from '../tools/stack/paths.js';

const FOLDER = join(ROOT, '.cache/promtool');
const UNPACKED = join(FOLDER, 'usr/bin/promtool');

/** The path of promtool. A missing one is unpacked into .cache from Debian's or Ubuntu's package. */
export async function promtool(): Promise<string> {
  const found = existsSync(UNPACKED) ? UNPACKED : await which('promtool', { nothrow: true });
  if (found) return found;
  if (!(await which('apt-get', { nothrow: true })))
    throw new Advice('promtool is missing. It comes with Prometheus: brew install prometheus');

  progress('Installing promtool into .cache');
  rmSync(FOLDER, { recursive: true, force: true });
  mkdirSync(FOLDER, { recursive: true });
  const run = execa({ cwd: FOLDER, reject: false });
  if (process.getuid?.() === 0) await run('apt-get', ['update']);
  // Older releases have no package of that name. Installing `prometheus` would start a server.
  if ((await run('apt-get', ['download', 'promtool'])).failed)
    await run('apt-get', ['download', 'prometheus']);
  for (const file of readdirSync(FOLDER)) await run('dpkg-deb', ['--extract', file, '.']);
  if (!existsSync(UNPACKED))
    throw new Advice('Cannot download promtool. Run `sudo apt-get update`, and try again');
  return UNPACKED;
}
