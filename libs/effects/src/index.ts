export { Effect, keyOf } from './effect.entity.js';
export * from './effect-observer.js';
export * from './effects.module.js';
export * from './effects.schema.js';
export * from './effects.service.js';
export * from './effects.settings.js';
export * from './provider.js';
