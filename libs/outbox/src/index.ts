export * from './connect.js';
export * from './outbox.js';
export * from './outbox.module.js';
export * from './outbox.schema.js';
