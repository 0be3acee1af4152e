import { connect } from 'node:net';
import type { Service, Services } from '../compose.js';
import { LOOPBACK } from '../localise.js';
import type { Command } from '../supervisor.js';

export interface Context {
  name: string;
  /** Its settings, with local hosts, ports and paths. */
  service: Service;
  services: Services;
  /** Its first published port. */
  port: number;
  directory: string;
}

/** What an image does, done natively. */
export interface Program {
  /** Prepares its files. A job that runs to its end here returns no command. */
  prepare(context: Context): Promise<Command | undefined>;
  isReady(context: Context): Promise<boolean>;
  stopSignal?: NodeJS.Signals;
}

export function isListening(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, LOOPBACK, () => {
      socket.destroy();
      resolve(true);
    }).on('error', () => resolve(false));
  });
}

export async function answers(port: number, path: string): Promise<boolean> {
  const reply = fetch(`http://${LOOPBACK}:${port}${path}`, { signal: AbortSignal.timeout(5000) });
  return reply
    .then(async (response) => (await response.arrayBuffer(), response.ok))
    .catch(() => false);
}
