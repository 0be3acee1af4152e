import { z } from 'zod';
import type { Run } from './run.js';

export const About = z.object({
  name: z.string(),
  title: z.string(),
  kind: z.enum(['protected', 'naive']).meta({
    description: 'A naive scenario runs wrong code, and is `ok` when the damage was seen',
  }),
  summary: z.string(),
  twin: z.string().optional().meta({ description: 'The same trouble, met by the other kind' }),
});
export type About = z.output<typeof About>;

export const Report = About.extend({
  ok: z.boolean(),
  verdict: z.string().nullable().meta({ description: 'Null while it runs' }),
  customerId: z.string(),
  orderIds: z.array(z.string()),
  steps: z.array(z.object({ atMs: z.int(), text: z.string(), observed: z.unknown().optional() })),
  checks: z.array(
    z.object({ name: z.string(), expected: z.unknown(), actual: z.unknown(), ok: z.boolean() }),
  ),
  durationMs: z.int(),
});
export type Report = z.output<typeof Report>;

export interface Scenario extends Omit<About, 'kind'> {
  /** It disturbs the whole pair, so no other protected scenario runs beside it. */
  alone?: boolean;
  /** Returns the verdict, which stands only if every check has passed. */
  play(run: Run): Promise<string>;
}
