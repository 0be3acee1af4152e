import type { ColumnOptions } from 'typeorm';

/** An amount in a currency's minor unit. The driver reads `bigint` as text. */
export const MONEY: ColumnOptions = {
  type: 'bigint',
  transformer: { from: Number, to: (amount: unknown) => amount },
};
