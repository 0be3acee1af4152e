import { defineConfig } from 'vitest/config';

// Four kinds of test, by what they need. They run one after another, on data of their own.
export default defineConfig({
  resolve: { tsconfigPaths: true },
  test: {
    fileParallelism: false,
    reporters: ['verbose'],
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['{apps,libs,tools}/**/*.test.ts'],
          exclude: ['**/*.{postgres,stack}.test.ts', '**/node_modules/**'],
          isolate: false,
        },
      },
      {
        extends: true,
        test: {
          name: 'postgres',
          include: ['{apps,libs,tools}/**/*.postgres.test.ts'],
          globalSetup: 'test/support/start-postgres.ts',
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'stack',
          include: ['test/**/*.test.ts', '{apps,examples}/**/*.stack.test.ts'],
          exclude: ['test/deployment.test.ts', '**/node_modules/**'],
          globalSetup: 'test/support/start-stack.ts',
          setupFiles: 'test/support/heal.ts',
          isolate: false,
          testTimeout: 180_000,
          hookTimeout: 180_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'deployment',
          include: ['test/deployment.test.ts'],
          testTimeout: 180_000,
          hookTimeout: 300_000,
        },
      },
    ],
  },
});
