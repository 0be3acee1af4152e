import { readCompose, type Variables } from './compose.js';
import { localise, mentionedAddresses, publishedPorts } from './localise.js';
import { Advice, ROOT } from './paths.js';

/**
 * A service's settings from the compose files, for a process on this machine. They name published
 * ports only, which are the same under compose and in the native stack.
 */
export function settingsFromHost(name: string, variables: Variables): Variables {
  const files = (variables.COMPOSE_FILE || 'docker-compose.yml').split(':');
  const services = readCompose(files, variables);
  if (!services[name]) throw new Advice(`There is no service "${name}" in ${files.join(' or ')}`);

  const ports = publishedPorts(services);
  // Containers reach a broker on a port that is not published. The host uses the one that is.
  for (const address of mentionedAddresses(services)) {
    const [published] = services[address.split(':')[0]!]!.ports;
    ports[address] ??= Number(published?.split(':')[1]);
  }
  return localise(name, services, ports, ROOT).environment;
}
