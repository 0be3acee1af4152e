import { expect, test } from 'vitest';
import { namesOf } from './names.js';

test.for(['order-history', 'order_history', 'OrderHistory', 'Order History', 'ORDER_HISTORY'])(
  'a name may be typed as %s',
  (typed) => {
    expect(namesOf(typed)).toEqual({
      kebab: 'order-history',
      snake: 'order_history',
      pascal: 'OrderHistory',
    });
  },
);

test.for(['', '2nd', '../shipping', 'ship-', "ship'ping", 'a'.repeat(41)])(
  '"%s" is refused as a name',
  (typed) => expect(() => namesOf(typed)).toThrow('cannot be a name'),
);
