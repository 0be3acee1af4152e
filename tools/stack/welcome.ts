import type { Stack } from './stack.js';

export function welcome(stack: Stack, seconds: number): string {
  const token =
    stack.environment('orders').API_TOKEN === 'demo-api-token' ? 'demo-api-token' : '$API_TOKEN';
  return `
Ready in ${seconds.toFixed(0)} s. Logs are in .stack/*.log.

${stack.apps.map((name) => `  ${name.padEnd(12)}${stack.url(name)}${name === 'demo' ? '' : '/docs'}`).join('\n')}

Place an order:

  curl ${stack.url('orders')}/orders -H "Authorization: Bearer ${token}" \\
    -H 'Idempotency-Key: first' -H 'Content-Type: application/json' \\
    -d '{"customerId":"cus_1","currency":"EUR","paymentMethod":"pm_ok","items":[{"sku":"book","quantity":2,"unitPrice":1250}]}'

See it paid:

  curl ${stack.url('orders')}/orders -H "Authorization: Bearer ${token}"
`;
}
