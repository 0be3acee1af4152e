import { Database } from '@app/database';
import { DAY, MINUTE, SECOND } from '@app/service';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { z } from 'zod';

export const FAULTS = [
  'requestLost',
  'replyLost',
  'slow',
  'badGateway',
  'errorAfterCharge',
  'errorNoCharge',
  'declined',
] as const;

export const Settings = z.strictObject({
  latencyMs: z.int().min(0).max(MINUTE),
  outage: z.boolean().meta({ description: 'Every /v1 route answers 503' }),
  rateLimitPerSecond: z.int().min(0).nullable(),
  faultRates: z
    .strictObject(
      Object.fromEntries(FAULTS.map((fault) => [fault, z.number().min(0).max(1).optional()])),
    )
    .meta({
      description: 'The share of charges and refunds that meets each fault',
    }),
  seed: z.int(),
  keyRetentionMs: z
    .int()
    .min(0)
    .max(3650 * DAY),
  lookupLagMs: z.int().min(0).max(DAY),
});
export type Settings = z.output<typeof Settings>;
export const Changes = Settings.partial().meta({ example: { latencyMs: 200 } });

const DEFAULTS: Settings = {
  latencyMs: 0,
  outage: false,
  rateLimitPerSecond: null,
  faultRates: {},
  seed: 1,
  keyRetentionMs: DAY,
  lookupLagMs: SECOND,
};

/** How the provider behaves. It is stored, since the contract must outlive a crash. */
@Injectable()
export class ControlService implements OnModuleInit {
  settings = DEFAULTS;

  constructor(private readonly database: Database) {}

  async onModuleInit(): Promise<void> {
    await this.change({});
  }

  async change(changes: z.output<typeof Changes> = DEFAULTS): Promise<Settings> {
    const [row] = await this.database.query<{ settings: Partial<Settings> }>(
      'UPDATE control SET settings = settings || $1 RETURNING settings',
      [changes],
    );
    return (this.settings = { ...DEFAULTS, ...row?.settings });
  }
}
