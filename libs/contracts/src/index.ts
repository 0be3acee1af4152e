export * from './fields.js';
export * from './order-events.js';
export * from './payment-events.js';
export * from './statuses.js';
