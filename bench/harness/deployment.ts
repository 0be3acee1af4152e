import { readFileSync } from 'node:fs';
import pg from 'pg';
import { apiOf, postgresUrl, runSql } from '../../tools/stack/clients.js';
import type { Variables } from '../../tools/stack/compose.js';
import type { Contender } from '../options.js';
import { addConnector, connectorStreams, removeConnectors } from './connectors.js';
import { Client } from './http.js';
import { throughRelay, type Lab } from './lab.js';
import { isOurs, type Program } from './programs.js';

export type Role = 'orders' | 'billing';
export type Database = Role | 'provider';

/** The peers get our order service, so that the textbook one does not hold them back. */
export const PAIRS: Record<Contender, Record<Role, Program>> = {
  ours: { orders: 'orders', billing: 'billing' },
  textbook: { orders: 'textbook-orders', billing: 'textbook-billing' },
  dbos: { orders: 'orders', billing: 'dbos' },
  'pg-transactional-outbox': { orders: 'orders', billing: 'pg-transactional-outbox' },
};

export interface Plan extends Partial<Record<Role, Program>> {
  billingEnvironment?: Variables;
  /** The services reach Postgres through the relay. The provider, Debezium and the load do not. */
  overNetwork?: boolean;
  /** No connector is registered. */
  withoutOutbox?: boolean;
  /** Fills the tables before there is a connector. Its outbox rows count as published. */
  seed?: (deployment: Deployment) => Promise<void>;
}

const TABLES = readFileSync(new URL('../contenders/tables.sql', import.meta.url), 'utf8');
let deployments = 0;

/** One contender, on new databases, new consumer groups and empty topics. */
export class Deployment {
  readonly since = new Date();
  readonly roles: Role[];
  /** The IDs of the orders that were answered with 201. */
  readonly accepted: string[] = [];
  private readonly number = ++deployments;
  private readonly pools = new Map<Database, pg.Pool>();
  private readonly clients: Client[] = [];

  private constructor(
    readonly lab: Lab,
    readonly plan: Plan,
  ) {
    this.roles = (['orders', 'billing'] as const).filter((role) => plan[role]);
  }

  static async run<Result>(
    lab: Lab,
    plan: Plan,
    work: (deployment: Deployment) => Promise<Result>,
  ): Promise<Result> {
    const deployment = new Deployment(lab, plan);
    await deployment.setUp();
    const result = await work(deployment);
    await deployment.tearDown();
    return result;
  }

  /** As the superuser. */
  async sql<Row extends object>(
    database: Database,
    text: string,
    parameters?: unknown[],
  ): Promise<Row[]> {
    if (!this.pools.has(database)) {
      const connectionString = postgresUrl(this.lab.stack, this.nameOf(database));
      // A plain index scan marks dead entries as it goes, which keeps a repeated count cheap.
      const options = '-c enable_bitmapscan=off -c enable_seqscan=off';
      const pool = new pg.Pool({ connectionString, options, allowExitOnIdle: true });
      this.pools.set(
        database,
        pool.on('error', () => {}),
      );
    }
    return (await this.pools.get(database)!.query<Row>(text, parameters)).rows;
  }

  /** Runs a query whose answer is one number. */
  async ask(database: Database, text: string, parameters?: unknown[]): Promise<number> {
    return Number(Object.values((await this.sql(database, text, parameters))[0]!)[0]);
  }

  /** Whether there is any row in a table, which may be followed by a condition. */
  async has(database: Database, rows: string, parameters?: unknown[]): Promise<boolean> {
    return (await this.sql(database, `SELECT FROM ${rows} LIMIT 1`, parameters)).length > 0;
  }

  client(connections: number, service: 'orders' | 'provider' = 'orders'): Client {
    const { stack } = this.lab;
    const { API_TOKEN, PROVIDER_TOKEN } = stack.environment(service);
    this.clients.push(new Client(stack.port(service), API_TOKEN ?? PROVIDER_TOKEN!, connections));
    return this.clients.at(-1)!;
  }

  /** Changes how the provider behaves, or with no changes, resets it. */
  async control(changes?: object): Promise<void> {
    const provider = apiOf(this.lab.stack, 'provider');
    await provider.expect(changes ? 'PUT' : 'DELETE', '/control', { body: changes });
  }

  start(role: Role, environment: Variables = {}): Promise<void> {
    const { stack } = this.lab;
    const name = this.nameOf(role);
    const cdcPassword = stack.environment('connect').OUTBOX_DB_PASSWORD;
    return stack.start(this.plan[role]!, {
      DATABASE_URL: this.urlOf(role, `${name}:demo-${name}-password`),
      REPLICATION_URL: this.urlOf(role, `${name}_cdc:${cdcPassword}`),
      KAFKA_GROUP_ID: name,
      ...(!this.registersItself(role) && { CONNECTOR_FILE: '' }),
      ...(role === 'billing' && this.plan.billingEnvironment),
      ...environment,
    });
  }

  async restart(role: Role, environment?: Variables): Promise<void> {
    await this.lab.stack.stop(this.plan[role]!);
    await this.start(role, environment);
  }

  nameOf(database: Database): string {
    return database === 'provider' ? database : `${database}_${this.number}`;
  }

  private async setUp(): Promise<void> {
    const { lab, plan } = this;
    await lab.stack.start('databases', {
      SERVICES: this.roles.map((role) => this.nameOf(role)).join(' '),
    });
    await this.sql('provider', 'TRUNCATE movements, idempotency_keys, events, tried_references');
    await this.control();
    await this.forEachRole(async (role) => {
      if (!isOurs(plan[role]!))
        await this.sql(role, `SET LOCAL ROLE ${this.nameOf(role)}; ${TABLES}`);
      await this.start(role);
    });
    await plan.seed?.(this);
    if (plan.withoutOutbox) return;
    await this.forEachRole(async (role) => {
      const changes = plan.seed && { 'snapshot.mode': 'no_data' };
      if (!this.registersItself(role)) await addConnector(lab, this.nameOf(role), changes);
      await connectorStreams(lab, this.nameOf(role));
    });
  }

  private async tearDown(): Promise<void> {
    const { stack, options } = this.lab;
    for (const client of this.clients) client.close();
    // A profile is written only on a clean exit.
    await this.forEachRole((role) => stack[options.profile ? 'stop' : 'kill'](this.plan[role]!));
    await Promise.all([...this.pools.values()].map((pool) => pool.end()));
    await removeConnectors(this.lab);
    for (const role of this.roles) {
      await runSql(postgresUrl(stack), `DROP DATABASE ${this.nameOf(role)} WITH (FORCE)`);
    }
  }

  private registersItself(role: Role): boolean {
    return this.plan[role] === role && !this.plan.seed && !this.plan.withoutOutbox;
  }

  private forEachRole(work: (role: Role) => Promise<void>): Promise<unknown> {
    return Promise.all(this.roles.map(work));
  }

  private urlOf(role: Role, credentials: string): string {
    const { lab, plan } = this;
    const url = postgresUrl(lab.stack, this.nameOf(role)).replace(/\/\/.*@/, `//${credentials}@`);
    return plan.overNetwork ? throughRelay(lab, url) : url;
  }
}
