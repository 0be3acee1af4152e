import { explain, messageOf, oneOf } from '@app/service';
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { z } from 'zod';
import { FakeStripe } from '../fake-stripe/fake-stripe.js';
import { progress } from '../stack/paths.js';
import { startTemporary } from '../stack/temporary.js';
import { Chaos } from './chaos.js';
import { CHAOS_SETTINGS } from './settings.js';

const USAGE =
  'Usage: npm run chaos -- [--orders 10000] [--faults 25] [--seed N] [--only REGEXP] [--cluster] [--provider stripe]';

const whole = z.coerce.number().int();
const Options = z.strictObject({
  orders: whole.min(1).max(1_000_000).default(10_000),
  faults: whole.min(1).max(1000).default(25),
  seed: whole.default(randomInt(1_000_000)),
  only: z.string().optional(),
  cluster: z.boolean().default(false),
  provider: oneOf(['mock', 'stripe']).default('mock'),
});

const text = { type: 'string' } as const;
const { values } = parseArgs({
  strict: false,
  options: { orders: text, faults: text, seed: text, only: text, provider: text },
});
const { data: options, error } = Options.safeParse({ ...values });
if (error) {
  console.error(`${explain(error.issues)}\n${USAGE}`);
  process.exit(2);
}

const { orders, faults, seed, only, cluster, provider } = options;
const since = Date.now();
const log = (line: string): void =>
  progress(`${((Date.now() - since) / 1000).toFixed(0).padStart(5)} s  ${line}`);
log(`starting a stack of its own, seed ${seed}`);
const stripe = provider === 'stripe' ? await FakeStripe.start() : undefined;
// With Stripe, a fault of the mock or its database would strike nothing.
const pattern = new RegExp(stripe ? `^(?!\\w+ provider).*(${only ?? ''})` : (only ?? ''));
const { stack, dispose } = await startTemporary({
  files: ['docker-compose.yml', ...(cluster ? ['docker-compose.cluster.yml'] : [])],
  separateProvider: true,
  adjust({ orders, billing }) {
    Object.assign(orders!.environment, CHAOS_SETTINGS);
    Object.assign(billing!.environment, stripe?.variables);
  },
});
const chaos = new Chaos(stack, { ...options, only: pattern, stripe, log });
const result = await chaos.run().catch((cause: unknown) => ({
  ok: false,
  error: messageOf(cause),
}));
await dispose();
await stripe?.stop();
log('done');
console.log(JSON.stringify({ seed, faults, provider, ...result }, null, 2));
if (!result.ok) {
  const again = `npm run chaos -- --seed ${seed} --orders ${orders} --faults ${faults}${only ? ` --only '${only}'` : ''}${cluster ? ' --cluster' : ''}${stripe ? ' --provider stripe' : ''}`;
  console.error(`FAILED. The logs are in .cache/logs. To deal the same faults again: ${again}`);
}
process.exit(result.ok ? 0 : 1);
