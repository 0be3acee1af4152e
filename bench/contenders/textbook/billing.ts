import { Controller } from '@nestjs/common';
import { Ctx, EventPattern, KafkaContext, Payload } from '@nestjs/microservices';
import { IsInt, Length, Min } from 'class-validator';
import { DataSource } from 'typeorm';
import { chargeRequest, CHARGES_URL, outcomeOf } from '../common.js';
import { LedgerEntry, OutboxEvent, Payment } from './entities.js';
import { claim, header, serve } from './service.js';

class OrderPlacedDto {
  @Length(1, 128) orderId!: string;
  @Length(1, 128) customerId!: string;
  @IsInt() @Min(1) amount!: number;
  @Length(3, 3) currency!: string;
  @Length(1, 128) paymentMethod!: string;
}

@Controller()
class BillingController {
  constructor(private readonly source: DataSource) {}

  @EventPattern<string>('orders.events')
  charge(@Payload() event: OrderPlacedDto, @Ctx() context: KafkaContext): Promise<void> {
    const operationId = header(context, 'ce_operationid');
    const { orderId, customerId, amount, currency } = event;
    return this.source.transaction(async (manager) => {
      if (await claim(manager, { scope: 'billing.charge', operationId }, event)) return;
      const reply = await fetch(CHARGES_URL, chargeRequest(operationId, event));
      await reply.json();
      const status = outcomeOf(reply.status);
      const payload = { orderId, customerId, amount, currency };
      await manager.getRepository(Payment).save({ ...payload, operationId, status });
      if (status === 'succeeded') {
        const entry = { customerId, orderId, currency, invoiced: amount, paid: amount };
        await manager.getRepository(LedgerEntry).save(entry);
      }
      await manager.getRepository(OutboxEvent).save({
        aggregateType: 'payments',
        aggregateId: orderId,
        eventType: `payment.${status}`,
        payload,
        operationId: `${operationId}:${status}`,
        operationTime: new Date(),
      });
    });
  }
}

await serve(BillingController);
