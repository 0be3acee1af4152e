import { Module } from '@nestjs/common';
import { BalanceController } from './balance.controller.js';
import { LedgerService } from './ledger.service.js';

@Module({ controllers: [BalanceController], providers: [LedgerService] })
export class LedgerModule {}
