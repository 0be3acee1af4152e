import { Injectable, Logger, type OnApplicationBootstrap } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from './errors.js';

/** Work that a service repeats in the background for as long as it runs. */
@Injectable()
export class PeriodicTasks implements OnApplicationBootstrap {
  private readonly stopping = new AbortController();
  private readonly loops: (() => Promise<void>)[] = [];

  /** Call it from a constructor. Runs never overlap. A failure is logged, and the next run follows. */
  every(intervalMs: number, name: string, task: () => Promise<unknown>): void {
    this.loops.push(async () => {
      const { signal } = this.stopping;
      let lastFailure: string | undefined;
      while (!signal.aborted) {
        const failure = await task().then(() => undefined, messageOf);
        if (failure && failure !== lastFailure && !signal.aborted) {
          Logger.warn(`Cannot ${name} yet: ${failure}`, PeriodicTasks.name);
        }
        lastFailure = failure;
        await sleep(intervalMs, undefined, { ref: false });
      }
    });
  }

  onApplicationBootstrap(): void {
    for (const loop of this.loops.splice(0)) void loop();
  }

  onModuleDestroy(): void {
    this.stopping.abort();
  }
}
