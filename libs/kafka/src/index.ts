export * from './admin/kafka-admin.js';
export * from './admin/watermarks.js';
export * from './client/client.js';
export * from './client/settings.js';
export * from './consumer/transport.js';
export * from './kafka.module.js';
export * from './kafka.schema.js';
