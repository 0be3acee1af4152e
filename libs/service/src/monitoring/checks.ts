import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { messageOf } from '../runtime/errors.js';
import { within } from '../runtime/time.js';

/** Throws an error that names the cause when a part of the service is down. */
type Probe = () => Promise<unknown>;

/** A live setting, held against what the guarantees need of it. */
export const Finding = z.object({
  name: z.string(),
  expected: z.string(),
  actual: z.string(),
  status: z
    .enum(['pass', 'fail', 'unknown'])
    .meta({ description: 'If unknown, `actual` says why' }),
  remedy: z.string(),
});
export type Finding = z.output<typeof Finding>;

export const Report = z.object({ ok: z.boolean(), checks: z.array(Finding) });
export type Report = z.output<typeof Report>;

export function finding(passes: boolean, about: Omit<Finding, 'status'>): Finding {
  return { ...about, status: passes ? 'pass' : 'fail' };
}

type Inspection = () => Promise<Finding[]>;

/** Where each library registers what the health routes and the reports under `/ops` ask it. */
@Injectable()
export class Checks {
  /** Needed in order to answer requests. */
  readonly ready = new Map<string, Probe>();
  /** Needed, as well, for accepted work to move. */
  readonly pipeline = new Map<string, Probe>();
  /** The clocks that decide how long work is remembered. */
  readonly retention = new Map<string, Inspection>();
}

/** Runs inspections. One whose source does not answer fails under its own name. */
export async function report(inspections: ReadonlyMap<string, Inspection>): Promise<Report> {
  const findings = [...inspections].map(([name, inspect]) =>
    within(4000, inspect()).catch((error: unknown) =>
      finding(false, {
        name,
        expected: 'an answer',
        actual: messageOf(error),
        remedy: 'See /health/pipeline',
      }),
    ),
  );
  const checks = (await Promise.all(findings)).flat();
  return { ok: checks.every(({ status }) => status === 'pass'), checks };
}
