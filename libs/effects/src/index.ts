export * from './effect.js';
export * from './effects.js';
export * from './effects.module.js';
export * from './effects.schema.js';
export * from './provider.js';
export type { Direction } from './transitions.js';
export { EffectSettings } from './window.js';
