export * from './1798848001000-provider.js';
export * from './1799100002100-late-outcomes.js';
