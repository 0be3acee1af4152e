import { defineConfig } from 'vitest/config';

// Paths are from the repository's root.
export default defineConfig({
  resolve: { tsconfigPaths: true },
  test: {
    include: ['examples/rabbitmq/test/*.test.ts'],
    globalSetup: 'examples/rabbitmq/test/start.ts',
    reporters: ['verbose'],
    testTimeout: 90_000,
  },
});
