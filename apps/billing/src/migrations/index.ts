export * from './1798848001000-billing.js';
