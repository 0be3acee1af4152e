export * from './event-type.js';
export * from './operation.js';
