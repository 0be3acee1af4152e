import { execa } from 'execa';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPBACK } from '../../../tools/stack/localise.js';
import { Advice } from '../../../tools/stack/paths.js';
import { condaBinaries, installFromConda } from '../../../tools/stack/prerequisites.js';
import { isListening } from '../../../tools/stack/programs/program.js';
import { freePort } from '../../../tools/stack/state.js';

async function binaries(): Promise<string> {
  const ready =
    existsSync(join(condaBinaries('rabbitmq'), 'rabbitmq-server')) ||
    (await installFromConda('rabbitmq', 'RabbitMQ', ['rabbitmq-server=4']));
  if (!ready) throw new Advice('RabbitMQ comes from conda-forge. Install micromamba or conda');
  return condaBinaries('rabbitmq');
}

/** Runs RabbitMQ on loopback and free ports, with all its files in one folder. */
export async function startBroker(
  folder: string,
): Promise<{ url: string; stop: () => Promise<unknown> }> {
  const bin = await binaries();
  const [port, distribution, mapper] = [await freePort(), await freePort(), await freePort()];
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'rabbitmq.conf'), `listeners.tcp.1 = ${LOOPBACK}:${port}\n`);
  const env = {
    PATH: `${bin}:${process.env.PATH}`,
    HOME: folder,
    LC_ALL: 'C.UTF-8',
    ERL_EPMD_ADDRESS: LOOPBACK,
    ERL_EPMD_PORT: String(mapper),
    // Erlang would start its port mapper as a daemon, which outlives the broker.
    ERL_AFLAGS: '-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none',
    RABBITMQ_NODENAME: 'rabbit@localhost',
    RABBITMQ_DIST_PORT: String(distribution),
    RABBITMQ_CONFIG_FILE: join(folder, 'rabbitmq.conf'),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, 'plugins'),
    RABBITMQ_MNESIA_BASE: join(folder, 'data'),
    RABBITMQ_LOG_BASE: folder,
    RUNNING_UNDER_SYSTEMD: 'true', // The script then becomes the broker, and leaves no child.
  };
  const run = execa({ env, extendEnv: false, all: true, reject: false });
  const running: { kill: (signal: 'SIGKILL') => unknown }[] = [];
  const stop = (): Promise<unknown> =>
    Promise.all(running.map(async (child) => (child.kill('SIGKILL'), child)));

  for (const [program, itsPort] of [
    ['epmd', mapper],
    ['rabbitmq-server', port],
  ] as const) {
    const child = run(join(bin, program));
    running.push(child);
    for (const deadline = Date.now() + 120_000; !(await isListening(itsPort)); await sleep(100)) {
      if (child.nodeChildProcess.exitCode === null && Date.now() < deadline) continue;
      await stop();
      throw new Advice(`${program} did not start.\n${(await child).all}`);
    }
  }
  return { url: `amqp://guest:guest@${LOOPBACK}:${port}`, stop };
}
