export * from './1798848001000-provider.js';
