export * from './1798848001000-orders.js';
