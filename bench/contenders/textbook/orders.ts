import {
  BadRequestException,
  Body,
  Controller,
  Headers,
  Logger,
  Post,
  UseGuards,
  type CanActivate,
} from '@nestjs/common';
import { Ctx, EventPattern, KafkaContext, Payload } from '@nestjs/microservices';
import { Type } from 'class-transformer';
import {
  ArrayMaxSize,
  ArrayMinSize,
  IsInt,
  IsISO4217CurrencyCode,
  IsUUID,
  Length,
  Min,
  ValidateNested,
} from 'class-validator';
import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { DataSource } from 'typeorm';
import { variable } from '../common.js';
import { AppliedOperation, Order, OutboxEvent } from './entities.js';
import { claim, header, serve } from './service.js';

class ItemDto {
  @Length(1, 128) sku!: string;
  @IsInt() @Min(1) quantity!: number;
  @IsInt() @Min(0) unitPrice!: number;
}

class CreateOrderDto {
  @Length(1, 128) customerId!: string;
  @IsISO4217CurrencyCode() currency!: string;
  @Length(1, 128) paymentMethod!: string;
  @ArrayMinSize(1)
  @ArrayMaxSize(100)
  @ValidateNested({ each: true })
  @Type(() => ItemDto)
  items!: ItemDto[];
}

class OutcomeDto {
  @IsUUID() orderId!: string;
}

const AUTHORIZATION = `Bearer ${variable('API_TOKEN')}`;
const tokenGuard: CanActivate = {
  canActivate: (context) =>
    context.switchToHttp().getRequest<IncomingMessage>().headers.authorization === AUTHORIZATION,
};

@Controller('orders')
class OrdersController {
  private readonly logger = new Logger('Orders');

  constructor(private readonly source: DataSource) {}

  @Post()
  @UseGuards(tokenGuard)
  create(@Headers('idempotency-key') key: string, @Body() dto: CreateOrderDto): Promise<unknown> {
    if (!key) throw new BadRequestException('Idempotency-Key is missing');
    return this.source.transaction(async (manager) => {
      const operation = { scope: 'POST /orders', operationId: key };
      const earlier = await claim(manager, operation, dto);
      if (earlier) return earlier.result;

      const { customerId, currency, paymentMethod, items } = dto;
      const order = await manager.getRepository(Order).save({
        ...dto,
        operationId: randomUUID(),
        status: 'pending',
        total: items.reduce((sum, item) => sum + item.quantity * item.unitPrice, 0),
        createdAt: new Date(),
      });
      await manager.getRepository(OutboxEvent).save({
        aggregateType: 'orders',
        aggregateId: order.id,
        eventType: 'order.placed',
        payload: { orderId: order.id, customerId, amount: order.total, currency, paymentMethod },
        operationId: order.operationId,
        operationTime: order.createdAt,
      });
      await manager.update(AppliedOperation, operation, { result: order });
      this.logger.log(`Placed ${order.id}`);
      return order;
    });
  }

  @EventPattern<string>('payments.events')
  settle(@Payload() event: OutcomeDto, @Ctx() context: KafkaContext): Promise<void> {
    const operation = { scope: 'orders.settle', operationId: header(context, 'ce_operationid') };
    const status = header(context, 'ce_type') === 'payment.succeeded' ? 'paid' : 'declined';
    return this.source.transaction(async (manager) => {
      if (await claim(manager, operation, event)) return;
      await manager.update(Order, event.orderId, { status });
    });
  }
}

await serve(OrdersController);
