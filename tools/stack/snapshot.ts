import { execa } from 'execa';
import { randomUUID } from 'node:crypto';
import { replaceData, serverPath } from './postgres-tools.js';
import type { Stack } from './stack.js';

export interface Snapshot {
  /** Works once. The server keeps its system ID, timeline and OIDs, and has its old slots again. */
  putBack(): Promise<void>;
}

/** Stops Postgres, copies its data folder as a volume snapshot would, and starts it again. */
export async function snapshot(stack: Stack): Promise<Snapshot> {
  const copy = serverPath(stack, `snapshot-${randomUUID()}`);
  await stack.stop('postgres');
  await execa('cp', ['-Rp', serverPath(stack, 'data'), copy]);
  await stack.start('postgres');
  return { putBack: () => replaceData(stack, copy) };
}
