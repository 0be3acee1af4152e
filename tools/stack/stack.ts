import { chmodSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { build } from './build.js';
import { portVariables, type Service, type Variables } from './compose.js';
import { localise, LOOPBACK, publishedPorts } from './localise.js';
import { Advice } from './paths.js';
import { app } from './programs/app.js';
import { broker, connect } from './programs/kafka.js';
import { postgres, psql } from './programs/postgres.js';
import { answers, isListening, type Context, type Program } from './programs/program.js';
import { freePort, readState, writeState, type StackOptions, type State } from './state.js';
import { Supervisor } from './supervisor.js';

const START_TIMEOUT_MS = 180_000;

/** The services of docker-compose.yml as native processes. Its state is all in one folder. */
export class Stack {
  private readonly state: State;
  private readonly launching = new Map<string, Promise<void>>();

  /** Opens a stack that has been configured, by this process or another. */
  constructor(readonly directory: string) {
    this.state = readState(directory);
  }

  static async configure(directory: string, options: StackOptions): Promise<Stack> {
    await writeState(directory, options);
    return new Stack(directory);
  }

  /** A stack on free ports and temporary data, which can run beside any other. */
  static async temporary(options: StackOptions = {}): Promise<Stack> {
    const variables = { ...options.variables };
    for (const name of portVariables(options.files ?? ['docker-compose.yml'])) {
      variables[name] ??= String(await freePort());
    }
    const directory = mkdtempSync(join(tmpdir(), 'charge-once-'));
    chmodSync(directory, 0o711);
    return Stack.configure(directory, { ...options, variables });
  }

  /** The services that stay up. The runner prints the welcome by itself. */
  get names(): string[] {
    return Object.keys(this.state.services).filter(
      (name) => name !== 'welcome' && this.programOf(name) !== psql,
    );
  }

  /** The services that are built from this repository. */
  get apps(): string[] {
    return this.names.filter((name) => this.programOf(name) === app);
  }

  /** The bundle that an app runs. */
  script(name: string): string {
    return this.definition(name).command.at(-1)!;
  }

  /** Adds a second process of a service, on a free port. It runs once it is started. */
  async addReplica(name: string, replica: string): Promise<void> {
    const { services, ports } = this.state;
    if (services[replica]) return;
    services[replica] = {
      ...this.definition(name),
      ports: [`${LOOPBACK}:${await freePort()}:3000`],
    };
    Object.assign(ports, publishedPorts(services));
  }

  port(name: string): number {
    return Number(this.definition(name).ports[0]?.split(':')[1]);
  }

  url(name: string): string {
    return `http://${LOOPBACK}:${this.port(name)}`;
  }

  environment(name: string): Variables {
    return this.context(name).service.environment;
  }

  process(name: string): Supervisor {
    this.definition(name);
    return this.supervisor(name);
  }

  /** Also for a process that is no service, such as a standby. `destroy` ends it with the rest. */
  supervisor(name: string): Supervisor {
    return new Supervisor(name, this.directory, this.state.id);
  }

  /** Starts services, each once those that it depends on are ready. Waits until work can flow. */
  async up(names = this.names): Promise<void> {
    for (const name of names) await this.assertPortIsFree(name);
    if (names.some((name) => this.programOf(name) === app)) await build();
    const started = new Map<string, Promise<void>>();
    const start = (name: string): Promise<void> => {
      const needs = Object.keys(this.definition(name).depends_on);
      if (!started.has(name))
        started.set(
          name,
          Promise.all(needs.map(start)).then(() => this.start(name)),
        );
      return started.get(name)!;
    };
    // All must have settled before a failure is reported, or `down` would miss a late starter.
    await Promise.allSettled(names.map(start));
    await Promise.all(started.values());
    for (const name of names.filter((each) => this.programOf(each) === app)) {
      await this.waitFor(name, () => answers(this.port(name), '/health/pipeline'));
    }
  }

  /** Starts or resumes one service, and waits until it is ready. */
  async start(name: string, environment: Variables = {}): Promise<void> {
    await this.launch(name, environment);
    await this.waitFor(name, () => this.programOf(name).isReady(this.context(name)));
  }

  /** Calls that overlap share one launch: a second process would take the first one's PID file. */
  launch(name: string, environment: Variables = {}): Promise<void> {
    const launch =
      this.launching.get(name) ??
      this.spawn(name, environment).finally(() => this.launching.delete(name));
    this.launching.set(name, launch);
    return launch;
  }

  stop(name: string): Promise<void> {
    return this.process(name).stop(this.programOf(name).stopSignal ?? 'SIGTERM');
  }

  kill(name: string): Promise<void> {
    return this.process(name).kill();
  }

  pause(name: string): Promise<void> {
    return this.process(name).signal('SIGSTOP');
  }

  resume(name: string): Promise<void> {
    return this.process(name).signal('SIGCONT');
  }

  /** Kills one service and deletes its data, as if its disk were lost. */
  async wipe(name: string): Promise<void> {
    await this.kill(name);
    remove(join(this.directory, name));
  }

  /** Stops everything, clients before servers, and keeps the data. */
  async down(): Promise<void> {
    await Promise.all(this.names.map((name) => this.resume(name)));
    for (const programs of [
      [app, connect],
      [broker, postgres],
    ]) {
      const names = this.names.filter((name) => programs.includes(this.programOf(name)));
      await Promise.all(names.map((name) => this.stop(name)));
    }
  }

  /** Kills everything and deletes the data. */
  async destroy(): Promise<void> {
    // By the PID files, since another process may have added a replica.
    const files = existsSync(this.directory) ? readdirSync(this.directory) : [];
    const names = files
      .filter((file) => file.endsWith('.pid'))
      .map((file) => basename(file, '.pid'));
    await Promise.all(names.map((name) => this.supervisor(name).kill()));
    for (const name of Object.keys(this.state.services)) remove(join(this.directory, name));
    remove(this.directory);
  }

  private async spawn(name: string, environment: Variables): Promise<void> {
    const supervisor = this.process(name);
    if ((await supervisor.state()) !== 'stopped') return supervisor.signal('SIGCONT');
    await this.assertPortIsFree(name);
    const context = this.context(name);
    Object.assign(context.service.environment, environment);
    const command = await this.programOf(name).prepare(context);
    if (command) supervisor.start(command);
  }

  private definition(name: string): Service {
    const service = this.state.services[name];
    if (!service)
      throw new Advice(`There is no service "${name}". Choose from: ${this.names.join(' ')}`);
    return service;
  }

  private programOf(name: string): Program {
    const { image, command } = this.definition(name);
    if (image.startsWith('postgres:')) return command[0] === 'psql' ? psql : postgres;
    if (image.startsWith('apache/kafka:')) return broker;
    if (image.includes('debezium/connect:')) return connect;
    if (command[0] === 'node') return app;
    throw new Advice(`${name} cannot run without Docker. Give it a profile in the compose file`);
  }

  private context(name: string): Context {
    const { services, ports } = this.state;
    const service = localise(name, services, ports, this.directory);
    return { name, service, services, port: this.port(name), directory: this.directory };
  }

  private async assertPortIsFree(name: string): Promise<void> {
    const port = this.port(name);
    if (!port || (await this.process(name).state()) !== 'stopped' || !(await isListening(port)))
      return;
    const variable = `${name.toUpperCase().replaceAll('-', '_')}_PORT`;
    throw new Advice(`Port ${port} is taken. Stop what is using it, or set ${variable} in .env`);
  }

  private async waitFor(name: string, isReady: () => Promise<boolean>): Promise<void> {
    const supervisor = this.process(name);
    const exits = (): number => supervisor.output().split('[stack] exited').length;
    const [deadline, exitsAtFirst] = [Date.now() + START_TIMEOUT_MS, exits()];
    while (!(await isReady())) {
      if (Date.now() > deadline || exits() >= exitsAtFirst + 5) {
        const tail = supervisor.output().trimEnd().split('\n').slice(-6).join('\n');
        throw new Advice(`${name} did not become ready. The end of ${supervisor.log}:\n${tail}`);
      }
      await sleep(250);
    }
  }
}

/** A server's folder may be a link to one that its user can reach. */
function remove(folder: string): void {
  if (existsSync(folder)) rmSync(realpathSync(folder), { recursive: true });
}
