import { Checks, Chores, SECOND } from '@app/service';
import { Injectable, Logger } from '@nestjs/common';
import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { Connect } from './connect.js';
import { Slot } from './slot.js';

interface Part {
  state: string;
  trace?: string;
}

/** Registers the connector once the migrations have run, restarts it, and reports on it. */
@Injectable()
export class Connector {
  private registered = false;

  constructor(
    private readonly connect: Connect,
    private readonly slot: Slot,
    chores: Chores,
    checks: Checks,
  ) {
    checks.pipeline.set('connector', () => this.assertStreaming());
    const { CONNECT_URL, CONNECTOR_FILE } = connect.config;
    if (!CONNECT_URL || !CONNECTOR_FILE) return;
    const template = readFileSync(CONNECTOR_FILE, 'utf8');
    const config = JSON.parse(template.replaceAll('{database}', connect.database)) as object;
    chores.every(2 * SECOND, 'reach the connector', () => this.keepRunning(config));
  }

  private async keepRunning(config: object): Promise<void> {
    const parts = await this.parts();
    if (!parts || !this.registered) {
      // Putting a configuration restarts the connector, even if it is the same.
      const wanted = { ...config, name: this.connect.connector };
      const current = await this.connect.call('GET', 'config');
      if (!isDeepStrictEqual(current, wanted)) {
        if (!(await this.connect.call('PUT', 'config', wanted))) return; // Connect is starting.
        Logger.log(`Registered ${this.connect.connector}`, Connector.name);
      }
      this.registered = true;
    }
    // Connect never restarts a failed task. One that an operator has paused stays paused.
    const failed = parts?.find(({ state }) => state === 'FAILED');
    if (!failed) return;
    Logger.warn(`Restarting the connector: ${describe(failed)}`, Connector.name);
    await this.connect.call('POST', 'restart?includeTasks=true&onlyFailed=true');
  }

  private async assertStreaming(): Promise<void> {
    if (this.connect.config.CONNECT_URL) {
      const parts = await this.parts();
      if (!parts) throw new Error(`${this.connect.connector} is not registered in Kafka Connect`);
      const halted = parts.find(({ state }) => state !== 'RUNNING');
      if (halted) throw new Error(`${this.connect.connector} is ${describe(halted)}`);
    }
    const slot = await this.slot.read();
    if (!slot) throw new Error('The replication slot is missing or has been invalidated');
    if (!slot.streamer) throw new Error('Debezium is not reading the replication slot');
  }

  /** The connector and its tasks: it can be running while a task has failed. */
  private async parts(): Promise<Part[] | undefined> {
    const status = await this.connect.call<{ connector: Part; tasks: Part[] }>('GET', 'status');
    return status && [status.connector, ...status.tasks];
  }
}

function describe({ state, trace }: Part): string {
  return [state, trace?.split('\n', 1)[0]].filter(Boolean).join(': ');
}
