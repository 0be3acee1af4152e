export * from './event-type.js';
export * from './fields.js';
export * from './operation.js';
