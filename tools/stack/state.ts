import getPort, { portNumbers } from 'get-port';
import { randomInt, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readCompose, type Services, type Variables } from './compose.js';
import { LOOPBACK, mentionedAddresses, publishedPorts, type Ports } from './localise.js';
import { Advice } from './paths.js';

/** What every process that opens a stack's folder must agree on. */
export interface State {
  id: string;
  services: Services;
  ports: Ports;
}

export interface StackOptions {
  files?: string[];
  variables?: Variables;
  /** Puts the provider's database on a second Postgres, so that a failover leaves its ledger whole. */
  separateProvider?: boolean;
  /** Changes the services after they are read: to add one, remove one or change a setting. */
  adjust?: (services: Services) => void;
}

export function readState(directory: string): State {
  return JSON.parse(readFileSync(join(directory, 'stack.json'), 'utf8')) as State;
}

/** Reads the compose files anew. The ID and the ports that were chosen earlier stay. */
export async function writeState(directory: string, options: StackOptions): Promise<void> {
  const { files = ['docker-compose.yml'], variables = {}, separateProvider, adjust } = options;
  const services = readCompose(files, variables);
  if (separateProvider) moveToOwnServer(services, 'provider', await freePort());
  adjust?.(services);
  const earlier = existsSync(join(directory, 'stack.json')) ? readState(directory) : undefined;
  if (earlier && votersOf(earlier.services) !== votersOf(services))
    throw new Advice('The data belongs to another set of brokers. Run: npm run stack -- reset');
  const ports = { ...earlier?.ports, ...publishedPorts(services) };
  for (const address of mentionedAddresses(services)) ports[address] ??= await freePort();
  mkdirSync(directory, { recursive: true });
  const state: State = { id: earlier?.id ?? randomUUID(), services, ports };
  writeFileSync(join(directory, 'stack.json'), JSON.stringify(state, null, 2));
}

/** Adds the server `NAME-postgres`, and points the service at it. */
function moveToOwnServer(services: Services, name: string, port: number): void {
  const [service, postgres, databases] = [services[name]!, services.postgres!, services.databases!];
  const [server, setup] = [`${name}-postgres`, `${name}-databases`];
  services[server] = { ...postgres, ports: [`${LOOPBACK}:${port}:5432`] };
  services[setup] = {
    ...databases,
    environment: { ...databases.environment, SERVICES: name, PGHOST: server },
    depends_on: { [server]: {} },
  };
  const url = service.environment.DATABASE_URL!;
  service.environment.DATABASE_URL = url.replace('@postgres:', `@${server}:`);
  service.depends_on = { [setup]: {} };
}

function votersOf({ kafka }: Services): string | undefined {
  return kafka?.environment.KAFKA_CONTROLLER_QUORUM_VOTERS;
}

/** From below the range of outgoing connections, one of which could take a stopped service's port. */
export function freePort(): Promise<number> {
  const first = randomInt(20_000, 32_000);
  return getPort({ host: LOOPBACK, port: portNumbers(first, first + 700) });
}
