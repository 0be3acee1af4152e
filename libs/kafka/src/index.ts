export * from './kafka.js';
export * from './kafka.module.js';
export * from './transport.js';
