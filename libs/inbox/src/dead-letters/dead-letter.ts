import { timestamp } from '@app/service';
import { z } from 'zod';
import { REASONS, type Reason } from '../core/non-retryable.error.js';
import type { StoredMessage } from '../events/stored-message.js';

export const STATUSES = ['open', 'redriven', 'discarded'] as const;

export interface DeadLetter extends StoredMessage {
  id: string;
  status: (typeof STATUSES)[number];
  reason: Reason;
  error: string;
  operationId: string | null;
  note: string | null;
  createdAt: Date;
  resolvedAt: Date | null;
}

const base64 = z.string().nullable().meta({ description: 'Base64' });

export const DeadLetterView = z.object({
  id: z.string(),
  status: z.enum(STATUSES),
  reason: z.enum(REASONS),
  error: z.string(),
  operationId: z.string().nullable(),
  occurrence: z.record(z.string(), z.union([z.string(), z.number()])),
  key: z.string().nullable().meta({ description: 'As text' }),
  preview: z.string().nullable().meta({ description: 'The start of the value, as text' }),
  original: z.object({
    key: base64,
    value: base64,
    headers: z.array(z.object({ name: z.string(), value: base64 })),
  }),
  note: z.string().nullable().meta({ description: 'Why it was redriven or discarded' }),
  createdAt: timestamp,
  resolvedAt: timestamp.nullable(),
});
export type DeadLetterView = z.output<typeof DeadLetterView>;

export function toView({ key, value, headers, ...letter }: DeadLetter): DeadLetterView {
  return {
    ...letter,
    key: key?.toString() ?? null,
    preview: value?.toString('utf8', 0, 1000) ?? null,
    original: {
      key: key?.toString('base64') ?? null,
      value: value?.toString('base64') ?? null,
      headers,
    },
    createdAt: letter.createdAt.toISOString(),
    resolvedAt: letter.resolvedAt?.toISOString() ?? null,
  };
}
