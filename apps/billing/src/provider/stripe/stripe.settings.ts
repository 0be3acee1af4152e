import { httpUrl, inDemoMode, settings } from '@app/service';
import { z } from 'zod';

export class StripeSettings extends settings({
  STRIPE_SECRET_KEY: z
    .string()
    .trim()
    .regex(/^[sr]k_(test|live)_\w+$/, 'Expected a secret or restricted key: sk_… or rk_…')
    // With DEMO_MODE, anyone may know the tokens, and can cause faults.
    .refine((key) => !/^.k_live_/.test(key) || inDemoMode(key).length === 0, {
      error: 'Is a live key. Use a test key, or set DEMO_MODE=false',
    }),
  STRIPE_WEBHOOK_SECRET: z
    .string()
    .trim()
    .regex(/^whsec_\S+$/, "Expected the endpoint's signing secret: whsec_…"),
  STRIPE_URL: httpUrl
    .refine((url) => !/^\w+:\/\/.*\//.test(url), 'Must have no path')
    .default('https://api.stripe.com'),
}) {}
