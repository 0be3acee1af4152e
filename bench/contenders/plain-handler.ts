// The handler that most people write first. Every contender runs this same code.
import { Column, Entity, PrimaryColumn, type EntityManager } from 'typeorm';
import type { OrderPlaced } from './common.js';
import { LedgerEntry } from './textbook/entities.js';

@Entity('customers')
class Customer {
  @PrimaryColumn('text') id!: string;
  @Column('int') discount!: number;
}

export const entities = [Customer, LedgerEntry];

export async function readThenWrite(manager: EntityManager, event: OrderPlaced): Promise<void> {
  const { customerId, orderId, currency, amount } = event;
  const { discount } = await manager.findOneByOrFail(Customer, { id: customerId });
  const invoiced = amount - discount;
  await manager.insert(LedgerEntry, { customerId, orderId, currency, invoiced, paid: 0 });
}
