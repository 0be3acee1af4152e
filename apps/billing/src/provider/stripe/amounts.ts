export interface Money {
  /** In ISO 4217's minor unit. */
  amount: number;
  currency: string;
}

/** The same money as Stripe counts it, or why it cannot. Stripe checks its own limits. */
export function toStripe({ amount, currency }: Money): Money | { refusal: string } {
  const money = { amount, currency: currency.toLowerCase() };
  switch (currency) {
    case 'ISK': // No decimals in ISO 4217, and two at Stripe.
      return { ...money, amount: amount * 100 };
    case 'MGA': // Two decimals in ISO 4217, and none at Stripe.
      return amount % 100 === 0
        ? { ...money, amount: amount / 100 }
        : { refusal: 'Stripe takes MGA only in whole ariary' };
    case 'UGX': // Stripe documents it both ways, and the wrong one is out by a factor of 100.
      return { refusal: 'UGX is not supported, since its unit at Stripe is ambiguous' };
    default:
      return money;
  }
}

/** Whether an object of Stripe's is for the money that was asked for. */
export function matches(object: Money, asked: Money): boolean {
  const money = toStripe(asked);
  return 'amount' in money && money.amount === object.amount && money.currency === object.currency;
}
