import { Injectable, Logger, type OnApplicationBootstrap } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from './schemas.js';

/** Work that a service repeats in the background for as long as it runs. */
@Injectable()
export class Chores implements OnApplicationBootstrap {
  private readonly stopping = new AbortController();
  private readonly loops: (() => Promise<void>)[] = [];

  /** Call it from a constructor. A run never overlaps the last, and a failure only delays it. */
  every(intervalMs: number, name: string, chore: () => Promise<unknown>): void {
    this.loops.push(async () => {
      const { signal } = this.stopping;
      let lastFailure: string | undefined;
      while (!signal.aborted) {
        const failure = await chore().then(() => undefined, messageOf);
        if (failure && failure !== lastFailure && !signal.aborted) {
          Logger.warn(`Cannot ${name} yet: ${failure}`, Chores.name);
        }
        lastFailure = failure;
        await sleep(intervalMs, undefined, { ref: false });
      }
    });
  }

  onApplicationBootstrap(): void {
    for (const loop of this.loops) void loop();
  }

  onModuleDestroy(): void {
    this.stopping.abort();
  }
}
