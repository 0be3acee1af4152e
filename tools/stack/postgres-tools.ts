import { execa } from 'execa';
import { realpathSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { binariesForData } from './programs/postgres.js';
import { user } from './server-user.js';
import type { Stack } from './stack.js';

/** A path beside the server's data folder, which is `data`. The server's user can write there. */
export function serverPath(stack: Stack, name: string): string {
  return join(realpathSync(join(stack.directory, 'postgres')), name);
}

/** One of Postgres's programs, at the server's version. */
export async function toolPath(stack: Stack, tool: string): Promise<string> {
  return join(await binariesForData(serverPath(stack, 'data')), tool);
}

/** Runs it as the server's user. */
export async function runTool(stack: Stack, tool: string, ...args: string[]): Promise<void> {
  await execa(await toolPath(stack, tool), args, { ...user, cwd: '/' });
}

/** Kills the server, and starts it at the same address on another data folder, which is moved. */
export async function replaceData(stack: Stack, folder: string): Promise<void> {
  const data = serverPath(stack, 'data');
  await stack.kill('postgres');
  rmSync(data, { recursive: true });
  renameSync(folder, data);
  await stack.start('postgres');
}
