import { wholeUrl } from '@app/service';

/** The parameters that the driver reads, with the values that it knows. It ignores all others. */
const PARAMETERS = new Map<string, string[] | undefined>([
  ['sslmode', ['disable', 'prefer', 'require', 'verify-ca', 'verify-full', 'no-verify']],
  ['ssl', ['true', '1', '0', 'no-verify']],
  ['sslnegotiation', ['postgres', 'direct']],
  ['uselibpqcompat', ['true', 'false']],
  ...[
    'sslrootcert',
    'sslcert',
    'sslkey',
    'host',
    'port',
    'user',
    'password',
    'options',
    'application_name',
    'fallback_application_name',
  ].map((name) => [name, undefined] as const),
]);

export const databaseUrl = wholeUrl('postgres', 'postgresql').superRefine((url, context) => {
  const parameters = new URLSearchParams(/\?.*/.exec(url)?.[0]);
  for (const name of new Set(parameters.keys())) {
    const [value = '', second] = parameters.getAll(name);
    const values = PARAMETERS.get(name);
    if (!PARAMETERS.has(name)) context.addIssue(`Has "${name}", which would be ignored. Remove it`);
    else if (second !== undefined) context.addIssue(`Has ${name} twice`);
    else if (values && !values.includes(value))
      context.addIssue(`Its ${name} must be one of ${values.join(', ')}`);
    else if (name === 'port' && !/^\d+$/.test(value)) context.addIssue('Its port must be a number');
  }
});
