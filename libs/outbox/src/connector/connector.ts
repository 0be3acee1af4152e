import { Checks, liveGauge, PeriodicTasks, SECOND } from '@app/service';
import { Injectable, Logger } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { escapeLiteral } from 'pg';
import { Connect } from './connect.js';
import { readConnectorFile } from './connector-file.js';
import { Slot } from './slot.js';

interface Part {
  state: string;
  trace?: string;
}

/** Without these headers, a scheduled event is handled early and a request's key is not recovered. */
const HEADERS = ['not_before:header:not-before', 'origin:header:origin'];
const PLACEMENT = 'transforms.outbox.table.fields.additional.placement';

const SNAPSHOT = 'snapshot.select.statement.overrides';

/** Kafka has every outbox row that is no later than both of these. */
export interface Published {
  position: string;
  publishedBefore: string;
}

/** Registers the connector once the migrations have run, restarts it, and reports on it. */
@Injectable()
export class Connector {
  /** None if someone else manages the connector. */
  private readonly wanted: object | undefined;
  private registered = false;
  private progress = { confirmed: '', since: Date.now() };
  private stall = { watchedSince: Date.now(), restarts: 0 };

  constructor(
    private readonly connect: Connect,
    private readonly slot: Slot,
    tasks: PeriodicTasks,
    checks: Checks,
  ) {
    const { CONNECT_URL, CONNECTOR_FILE } = connect.config;
    if (CONNECT_URL && CONNECTOR_FILE)
      this.wanted = readConnectorFile(CONNECTOR_FILE, connect.names);
    tasks.every(2 * SECOND, 'reach the connector', () => this.supervise());
    checks.pipeline.set('connector', () => this.assertStreaming());
    liveGauge('outbox_slot_stalled_seconds', 'Since the slot last advanced', [], async () => [
      { value: this.stalledMs() / SECOND },
    ]);
  }

  /**
   * For a database that has gone back in time. Once this returns, nothing more that the old
   * database wrote can reach Kafka. The connector's offsets go too: they may lie ahead of the new
   * database's log, and would make it skip rows. It then publishes the retained rows again.
   * @param published What it may leave out.
   */
  async startOver(published?: Published): Promise<void> {
    if (!this.wanted) {
      if (!(await this.slot.read())) throw new Error('The connector has not made its new slot');
      return;
    }
    await this.register(published && snapshotAfter(published));
    await this.connect.call('PUT', 'stop');
    try {
      // Connect refuses until the task has stopped, and takes a moment to do that.
      for (let attempt = 1; ; attempt++) {
        await sleep(250);
        try {
          if ((await this.parts())?.length !== 1) throw new Error('The connector has not stopped');
          await this.connect.call('DELETE', 'offsets');
          break;
        } catch (error) {
          if (attempt === 40) throw error;
        }
      }
    } finally {
      await this.connect.call('PUT', 'resume');
    }
  }

  private async supervise(): Promise<void> {
    const slot = await this.slot.read();
    if (slot?.confirmed && slot.confirmed !== this.progress.confirmed) {
      this.progress = { confirmed: slot.confirmed, since: Date.now() };
      this.stall = { watchedSince: Date.now(), restarts: 0 };
    }
    // A slot that no one streams is in its snapshot, which a restart would begin again.
    if (!slot?.streamer) this.stall.watchedSince = Date.now();
    if (!this.wanted) return;

    const parts = await this.parts();
    if (!parts || !this.registered) await this.register();
    // Connect never restarts a failed task. One that an operator has paused stays paused.
    const failed = parts?.find(({ state }) => state === 'FAILED');
    if (failed) return this.restart('restart?includeTasks=true&onlyFailed=true', describe(failed));

    // A task whose topic has been deleted can wait for ever, and still be reported as running.
    const { watchedSince, restarts } = this.stall;
    const patience = this.connect.config.CONNECTOR_STALL_MS * 2 ** Math.min(restarts, 3);
    if (Date.now() - watchedSince > patience && parts?.every(({ state }) => state === 'RUNNING')) {
      this.stall = { watchedSince: Date.now(), restarts: restarts + 1 };
      await this.restart('tasks/0/restart', 'Its slot has stopped advancing');
    }
  }

  private async register(changes?: object): Promise<void> {
    const config = { ...this.wanted, ...changes };
    // Putting a configuration restarts the connector, even if it is the same.
    if (!isDeepStrictEqual(await this.connect.call('GET', 'config'), config)) {
      const accepted = await this.connect.call('PUT', 'config', config);
      if (!accepted) throw new Error('Kafka Connect is starting');
      Logger.log(`Registered ${this.connect.connector}`, Connector.name);
    }
    this.registered = true;
  }

  private async restart(route: string, cause: string): Promise<void> {
    Logger.warn(`Restarting the connector: ${cause}`, Connector.name);
    await this.connect.call('POST', route);
  }

  private stalledMs(): number {
    return Date.now() - this.progress.since;
  }

  private async assertStreaming(): Promise<void> {
    const { connector, names, config } = this.connect;
    if (config.CONNECT_URL) {
      const parts = await this.parts();
      if (!parts) throw new Error(`${connector} is not registered in Kafka Connect`);
      const halted = parts.find(({ state }) => state !== 'RUNNING');
      if (halted) throw new Error(`${connector} is ${describe(halted)}`);
      const live = await this.connect.call<Record<string, string>>('GET', 'config');
      const missing = HEADERS.find((header) => !live?.[PLACEMENT]?.includes(header));
      if (missing) throw new Error(`${connector} lacks ${missing}. Register the current file`);
    }
    const slot = await this.slot.read();
    if (!slot)
      throw new Error(`The replication slot is missing or has been invalidated: ${names.slot}`);
    if (!slot.streamer) throw new Error('Debezium is not reading the replication slot');
    if (
      slot.confirmed === this.progress.confirmed &&
      this.stalledMs() > config.CONNECTOR_STALL_MS
    ) {
      throw new Error('The connector has stalled: its replication slot does not advance');
    }
  }

  /** The connector and its tasks: it can be running while a task has failed. */
  private async parts(): Promise<Part[] | undefined> {
    const status = await this.connect.call<{ connector: Part; tasks: Part[] }>('GET', 'status');
    return status && [status.connector, ...status.tasks];
  }
}

/** It stays in force until the service next starts, and leaves out nothing that is written later. */
function snapshotAfter({ position, publishedBefore }: Published): object {
  return {
    [SNAPSHOT]: 'public.outbox_events',
    [`${SNAPSHOT}.public.outbox_events`]: `SELECT * FROM public.outbox_events
      WHERE position > ${BigInt(position)} OR created_at >= ${escapeLiteral(publishedBefore)}
      ORDER BY position`,
  };
}

function describe({ state, trace }: Part): string {
  return [state, trace?.split('\n', 1)[0]].filter(Boolean).join(': ');
}
