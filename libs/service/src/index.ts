// First, so that each schema which is made later is compiled when it is first used.
import 'zod/compile';

export * from './bootstrap.js';
export * from './config/configurable.js';
export * from './config/settings.js';
export * from './http/pages.js';
export * from './http/problem.js';
export * from './http/replies.js';
export * from './http/schemas.js';
export { IS_PUBLIC_KEY, Public } from './http/tokens.js';
export * from './monitoring/checks.js';
export * from './monitoring/health.module.js';
export * from './monitoring/metrics.js';
export * from './monitoring/monitoring.module.js';
export * from './monitoring/tracing.js';
export * from './ops/crash-points.js';
export * from './ops/operations.module.js';
export * from './ops/ops-controller.decorator.js';
export * from './runtime/errors.js';
export * from './runtime/periodic-tasks.js';
export * from './runtime/time.js';
export * from './runtime/try-later.js';
export * from './service.module.js';
