import { Idempotency, Idempotent, type IdempotentRequest } from '@app/inbox';
import { pageOf, Replies, uuid, type Page } from '@app/service';
import { Body, Controller, Get, Param, Post, Query } from '@nestjs/common';
import { Order } from './order.entity.js';
import { NewOrder, OrderQuery, OrderView } from './order.schemas.js';
import { OrdersService } from './orders.service.js';

@Controller('orders')
export class OrdersController {
  constructor(
    private readonly orders: OrdersService,
    private readonly idempotency: Idempotency,
  ) {}

  @Post()
  @Replies(201, OrderView, 'Place an order. It is `pending` until billing has an outcome')
  async place(
    @Idempotent() request: IdempotentRequest,
    @Body({ schema: NewOrder }) wanted: NewOrder,
  ): Promise<Order> {
    const order = await this.idempotency.once(request, {
      scope: 'POST /orders',
      intent: wanted,
      sharedTransaction: true,
      work: (tx) => this.orders.place(tx, wanted, request.traceparent),
    });
    request.reply.header('location', `/orders/${order.id}`);
    return order;
  }

  @Post(':id/cancel')
  @Replies(202, OrderView, 'Cancel an order: no charge if none was made, or else one refund')
  cancel(
    @Idempotent() request: IdempotentRequest,
    @Param('id', { schema: uuid }) id: string,
  ): Promise<Order> {
    return this.idempotency.once(request, {
      scope: 'POST /orders/:id/cancel',
      intent: id,
      sharedTransaction: true,
      locks: [Order, id],
      work: (tx) => this.orders.cancel(tx, id, request.traceparent),
    });
  }

  @Get(':id')
  @Replies(200, OrderView, 'Read an order')
  read(@Param('id', { schema: uuid }) id: string): Promise<Order> {
    return this.orders.read(id);
  }

  @Get()
  @Replies(200, pageOf(OrderView), 'List orders, newest first')
  list(@Query({ schema: OrderQuery }) query: OrderQuery): Promise<Page<Order>> {
    return this.orders.list(query);
  }
}
