import { Idempotency, Idempotent, Inbox, type IdempotentRequest } from '@app/inbox';
import { Body, Controller, Get, Post, Req } from '@nestjs/common';
import type { SignedInRequest } from '../auth/auth.guard.js';
import { CreateTopUpDto } from './dto/create-top-up.dto.js';
import type { TopUp } from './entities/top-up.entity.js';
import type { Wallet } from './entities/wallet.entity.js';
import { TopUpMade } from './top-up-made.event.js';
import { WalletsService } from './wallets.service.js';

@Controller('wallet')
export class WalletsController {
  constructor(
    private readonly wallets: WalletsService,
    private readonly idempotency: Idempotency,
  ) {}

  @Get()
  read(@Req() { user }: SignedInRequest): Promise<Wallet> {
    return this.wallets.read(user.sub);
  }

  @Post('top-ups')
  topUp(
    @Req() { user }: SignedInRequest,
    @Body() dto: CreateTopUpDto,
    @Idempotent() request: IdempotentRequest,
  ): Promise<TopUp> {
    return this.idempotency.once(request, {
      scope: 'POST /wallet/top-ups',
      intent: dto,
      work: (tx) => this.wallets.topUp(tx, user.sub, dto.amount),
    });
  }

  @Inbox(TopUpMade, { scope: 'wallets.credit', intent: (event) => [event.userId, event.amount] })
  credit(event: TopUpMade): Promise<void> {
    return this.wallets.credit(event.userId, event.amount);
  }
}
