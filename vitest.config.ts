import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** They share a stack, in this order: the first needs it empty, and the last deletes its topics. */
const RECOVERY = [
  'test/upgrade.test.ts',
  'test/chaos.test.ts',
  'test/stripe.test.ts',
  // strip:start
  'apps/demo/test/restore.stack.test.ts',
  // strip:end
  'test/recovery.test.ts',
];

/** Each starts a stack of its own. */
const DEPLOYMENT = ['test/deployment.test.ts', 'test/managed-postgres.test.ts'];

class RecoveryInOrder extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number =>
      RECOVERY.findIndex((file) => moduleId.endsWith(file));
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

// Five kinds of test, by what they need. They run one after another, on data of their own.
export default defineConfig({
  resolve: { tsconfigPaths: true },
  test: {
    fileParallelism: false,
    reporters: ['verbose'],
    sequence: { sequencer: RecoveryInOrder },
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
          exclude: [...DEPLOYMENT, ...RECOVERY, '**/node_modules/**'],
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
          include: DEPLOYMENT,
          testTimeout: 180_000,
          hookTimeout: 300_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'recovery',
          include: RECOVERY,
          // Last, so that its stack does not run beside the other tests.
          sequence: { groupOrder: 1 },
          globalSetup: 'test/support/configure-recovery-stack.ts',
          setupFiles: 'test/support/heal.ts',
          isolate: false,
          testTimeout: 180_000,
          hookTimeout: 180_000,
        },
      },
    ],
  },
});
