import { execa } from 'execa';
import { spawn } from 'node:child_process';
import {
  appendFileSync,
  closeSync,
  existsSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Variables } from './compose.js';
import { Advice, ROOT } from './paths.js';

export interface Command {
  argv: string[];
  environment: Variables;
  cwd?: string;
  user?: { uid: number; gid: number } | undefined;
}

/** Compose's `restart: unless-stopped`. A shell runs a trap only once its command has ended. */
const RESTART_LOOP = `trap 'echo "[stack] stopped with status $?"; exit' TERM; while :; do "$@"; echo "[stack] exited with status $?"; sleep 0.5; done`;

const STOP_GRACE_MS = 30_000;

interface Process {
  pid: number;
  parent: number;
  state: string;
  command: string;
}

/** One supervised program. All its state is a PID file, so any process can control it. */
export class Supervisor {
  readonly log: string;
  private readonly pidFile: string;
  /** In the shell's arguments. A recycled PID lacks it, and is never signalled. */
  private readonly mark: string;

  constructor(name: string, directory: string, stackId: string) {
    this.log = join(directory, `${name}.log`);
    this.pidFile = join(directory, `${name}.pid`);
    this.mark = `charge-once/${stackId}/${name}/`;
  }

  async state(): Promise<'running' | 'paused' | 'stopped'> {
    const [shell] = await this.processes();
    return shell ? (shell.state.startsWith('T') ? 'paused' : 'running') : 'stopped';
  }

  /** The program and all that it has started. */
  async pids(): Promise<number[]> {
    return (await this.processes()).slice(1).map(({ pid }) => pid);
  }

  start({ argv, environment, cwd = ROOT, user }: Command): void {
    appendFileSync(this.log, '[stack] starting\n');
    const log = openSync(this.log, 'a');
    const shell = spawn('/bin/sh', ['-c', RESTART_LOOP, this.mark, ...argv], {
      cwd,
      env: { PATH: process.env.PATH, ...environment },
      stdio: ['ignore', log, log],
      detached: true,
      ...user,
    });
    writeFileSync(this.pidFile, String(shell.pid));
    closeSync(log);
    shell.unref();
  }

  /** Postgres puts each backend in a group of its own, so this walks the tree. */
  async signal(signal: NodeJS.Signals): Promise<void> {
    const tree = await this.processes();
    for (const { pid } of tree) send(pid, signal);
    // Once more, for any that was born between the look and the signal.
    if (signal === 'SIGSTOP') for (const { pid } of await this.processes()) send(pid, signal);
  }

  async kill(): Promise<void> {
    await this.signal('SIGSTOP');
    const tree = await this.processes();
    for (const { pid } of tree) send(pid, 'SIGKILL');
    // Postgres refuses to start while its old PID exists, even as a zombie.
    for (let turn = 0; turn < 100 && tree.some(({ pid }) => send(pid, 0)); turn++) await sleep(50);
    rmSync(this.pidFile, { force: true });
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    await this.signal('SIGCONT');
    const told = new Set<number>();
    for (const deadline = Date.now() + STOP_GRACE_MS; Date.now() < deadline; await sleep(100)) {
      const [shell, ...rest] = await this.processes();
      if (!shell) break;
      send(shell.pid, 'SIGTERM');
      for (const { pid } of rest.filter(
        (each) => each.parent === shell.pid && !told.has(each.pid),
      )) {
        told.add(pid);
        send(pid, signal);
      }
    }
    await this.kill();
  }

  /** What has been logged since the last `start`. */
  output(): string {
    return existsSync(this.log)
      ? readFileSync(this.log, 'utf8').split('[stack] starting\n').at(-1)!
      : '';
  }

  /** The shell first, then its descendants. */
  private async processes(): Promise<Process[]> {
    if (!existsSync(this.pidFile)) return [];
    const root = Number(readFileSync(this.pidFile, 'utf8'));
    const { stdout } = await execa('ps', ['-Aww', '-o', 'pid=,ppid=,stat=,args=']).catch(() => {
      throw new Advice('ps is missing. Run: sudo apt-get install procps');
    });
    const all = [...stdout.matchAll(/^\s*(\d+)\s+(\d+)\s+(\S+)\s+(.*)$/gm)].map(
      ([, pid, parent, state, command]): Process => ({
        pid: Number(pid),
        parent: Number(parent),
        state: state!,
        command: command!,
      }),
    );
    const tree = all.filter(({ pid, command }) => pid === root && command.includes(this.mark));
    for (const { pid } of tree) tree.push(...all.filter(({ parent }) => parent === pid));
    return tree;
  }
}

function send(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false; // It has ended already.
  }
}
