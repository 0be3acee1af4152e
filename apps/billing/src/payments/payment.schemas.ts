import { orderId, PAYMENT_STATUSES } from '@app/contracts';
import { AttemptView } from '@app/effects';
import { oneOf, PageQuery, timestamp } from '@app/service';
import { z } from 'zod';

export const PaymentQuery = PageQuery.extend({
  orderId: orderId.optional(),
  status: oneOf(PAYMENT_STATUSES).optional(),
});

export const PaymentView = z.object({
  id: z.string(),
  orderId: z.string(),
  operationId: z.string(),
  customerId: z.string(),
  amount: z.int(),
  currency: z.string(),
  status: z.enum(PAYMENT_STATUSES),
  createdAt: timestamp,
});

export const PaymentDetail = PaymentView.extend({
  chargeId: z.string().nullable(),
  refundId: z.string().nullable(),
  surplus: z
    .array(z.object({ chargeId: z.string(), refundId: z.string().nullable() }))
    .meta({ description: 'Further charges that the provider made. Billing refunds each' }),
  attempts: z.array(AttemptView.extend({ kind: z.enum(['charge', 'refund']), key: z.string() })),
  resolutions: z.array(
    z.looseObject({ action: z.string(), reason: z.string(), createdAt: timestamp }),
  ),
});
