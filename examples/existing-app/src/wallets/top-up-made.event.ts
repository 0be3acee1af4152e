import { defineEvent } from '@app/events';
import { z } from 'zod';

export const TopUpMade = defineEvent({
  type: 'top-up.made',
  aggregate: 'wallets',
  schema: z.object({ id: z.uuid(), userId: z.string(), amount: z.int() }),
  key: (topUp) => topUp.userId,
});
export type TopUpMade = z.output<typeof TopUpMade.schema>;
