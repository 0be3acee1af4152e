export * from './api.js';
export * from './audit.js';
export * from './reconcile.js';
export * from './views.js';
