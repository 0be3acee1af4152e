import { join, resolve } from 'node:path';
import type { Service, Services, Variables } from './compose.js';
import { ROOT } from './paths.js';

/** The loopback port that stands for each `service:port` of the compose network. */
export type Ports = Record<string, number>;

export const LOOPBACK = '127.0.0.1';

/** The image's working directory. Its files have the same paths there as in the repository. */
const IMAGE_FOLDER = /^\/app(?=\/)/;

function addressPattern(services: Services): RegExp {
  return new RegExp(`(?<![\\w.-])(${Object.keys(services).join('|')}):\\d+\\b`, 'g');
}

export function publishedPorts(services: Services): Ports {
  const entries = Object.entries(services).flatMap(([name, { ports }]) =>
    ports
      .map((mapping) => mapping.split(':'))
      .map(([, outer, inner]) => [`${name}:${inner}`, Number(outer)]),
  );
  return Object.fromEntries(entries) as Ports;
}

/** Every `service:port` that some setting names, published or not. */
export function mentionedAddresses(services: Services): string[] {
  const values = Object.values(services).flatMap(({ environment }) => Object.values(environment));
  return [...new Set(values.flatMap((value) => value.match(addressPattern(services)) ?? []))];
}

/** Rewrites the hosts, ports and paths in a service's settings, and nothing else. */
export function localise(
  name: string,
  services: Services,
  ports: Ports,
  dataDirectory: string,
): Service {
  const service = services[name]!;
  const addresses = addressPattern(services);
  const rewrite = (value: string): string =>
    service.volumes
      .map((volume) => volume.split(':') as [string, string])
      .reduce(
        (text, [source, target]) =>
          text.replaceAll(target, () =>
            /^[./]/.test(source) ? resolve(ROOT, source) : join(dataDirectory, source),
          ),
        value
          .replace(addresses, (address) => `${LOOPBACK}:${ports[address]}`)
          .replace(IMAGE_FOLDER, () => service.working_dir ?? resolve(ROOT)),
      );

  const given = service.environment;
  const environment: Variables = Object.fromEntries(
    Object.entries(given).map(([key, value]) => [key, rewrite(value)]),
  );
  // A host and a port may also be two variables: the service's own, or another's.
  for (const [key, value] of Object.entries(given).filter(([each]) => each.endsWith('HOST'))) {
    const portKey = key.replace(/HOST$/, 'PORT');
    const port = ports[`${value === '0.0.0.0' ? name : value}:${given[portKey]}`];
    if (port) Object.assign(environment, { [key]: LOOPBACK, [portKey]: String(port) });
  }
  return { ...service, environment, command: service.command.map(rewrite) };
}
