export interface App {
  name: string;
  /** As the user's machine reaches it. */
  url: string;
}

type Settings = Readonly<Record<string, string | undefined>>;

/**
 * What `npm start` and `docker compose up` end on. Each command is one line, since Compose puts a
 * prefix before every line that it shows.
 */
export function welcome(headline: string, apps: App[], { API_TOKEN, PROVIDER }: Settings): string {
  const token = API_TOKEN === 'demo-api-token' ? API_TOKEN : '$API_TOKEN';
  const orders = apps.find(({ name }) => name === 'orders');
  const curl = `curl ${orders?.url}/orders -H "Authorization: Bearer ${token}"`;
  const order = {
    customerId: 'cus_1',
    currency: 'EUR',
    paymentMethod: PROVIDER?.trim().toLowerCase() === 'stripe' ? 'pm_card_visa' : 'pm_ok',
    items: [{ sku: 'book', quantity: 2, unitPrice: 1250 }],
  };
  const links = apps
    .toSorted((one, other) => one.url.localeCompare(other.url))
    .map(({ name, url }) => `  ${name.padEnd(11)} ${url}${name === 'demo' ? '' : '/docs'}`);
  return `
${headline}

${links.join('\n')}

Place an order:

  ${curl} -H 'Idempotency-Key: first' -H 'Content-Type: application/json' -d '${JSON.stringify(order)}'

See it paid:

  ${curl}
`;
}
