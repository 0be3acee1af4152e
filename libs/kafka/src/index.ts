import './aborted-records.js';

export * from './kafka.js';
export * from './kafka.module.js';
export * from './transport.js';
export * from './watermarks.js';
