import type { Transaction } from '@app/database';
import { Outbox, Recover } from '@app/outbox';
import { Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { randomUUID } from 'node:crypto';
import { Repository } from 'typeorm';
import { TopUp } from './entities/top-up.entity.js';
import { Wallet } from './entities/wallet.entity.js';
import { TopUpMade } from './top-up-made.event.js';

/** Its repositories join the transaction of the request or the event that calls it. */
@Injectable()
export class WalletsService {
  constructor(
    @InjectRepository(TopUp) private readonly topUps: Repository<TopUp>,
    @InjectRepository(Wallet) private readonly wallets: Repository<Wallet>,
    private readonly outbox: Outbox,
  ) {}

  async topUp(tx: Transaction, userId: string, amount: number): Promise<TopUp> {
    const topUp = await this.topUps.save({ id: randomUUID(), userId, amount });
    const operation = { id: topUp.id, time: new Date() };
    this.outbox.add(tx, { type: TopUpMade, operation, payload: topUp });
    return topUp;
  }

  /** Rebuilds a top-up that a restore has lost, and returns the reply that its request got. */
  @Recover(TopUpMade)
  recoverTopUp(event: TopUpMade): Promise<TopUp> {
    return this.topUps.save(event);
  }

  async credit(userId: string, amount: number): Promise<void> {
    await this.wallets.createQueryBuilder().insert().values({ userId }).orIgnore().execute();
    await this.wallets.increment({ userId }, 'balance', amount);
  }

  async read(userId: string): Promise<Wallet> {
    return (await this.wallets.findOneBy({ userId })) ?? { userId, balance: 0 };
  }
}
