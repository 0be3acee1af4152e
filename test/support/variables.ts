import { stack } from './system.js';

/** What a user's `.env` would hold for the tests' stack. It points a command at that stack. */
export function stackVariables() {
  const { API_TOKEN, OPS_TOKEN, PROVIDER_TOKEN, DEMO_MODE } = stack.environment('billing');
  const ports = stack.names.map((name) => [
    `${name.toUpperCase().replaceAll('-', '_')}_PORT`,
    String(stack.port(name)),
  ]);
  return {
    ...Object.fromEntries(ports),
    API_TOKEN,
    OPS_TOKEN,
    PROVIDER_TOKEN,
    DEMO_MODE,
    COMPOSE_FILE: 'docker-compose.yml',
    ORDERS_URL: '',
    BILLING_URL: '',
    PROVIDER_URL: '',
  };
}
