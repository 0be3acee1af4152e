export * from './1798848001000-billing.js';
export * from './1799100001000-resolution-charge.js';
export * from './1799100001001-lower-case-order-ids.js';
export * from './1799100002100-reviews-in-effects.js';
