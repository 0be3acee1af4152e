import { rspack, type Configuration } from '@rspack/core';
import { execa } from 'execa';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Advice, progress, ROOT } from '../../tools/stack/paths.js';

const BENCH = join(ROOT, 'bench');

/** Each is in bench/contenders, and stands in for one of our services, on its port. */
export const PROGRAMS = {
  'textbook-orders': { source: 'textbook/orders.ts', role: 'orders' },
  'textbook-billing': { source: 'textbook/billing.ts', role: 'billing' },
  dbos: { source: 'peers/dbos.ts', role: 'billing' },
  'pg-transactional-outbox': { source: 'peers/pg-transactional-outbox.ts', role: 'billing' },
  'one-row': { source: 'ours/one-row.ts', role: 'billing' },
  'bare-route': { source: 'ours/bare-route.ts', role: 'orders' },
} as const;
export type Program = keyof typeof PROGRAMS | 'orders' | 'billing';

export function isOurs(program: Program): boolean {
  return (
    program === 'orders' || program === 'billing' || PROGRAMS[program].source.startsWith('ours')
  );
}

/** Node looks for packages from a bundle's folder upwards, so ours see the root install alone. */
export function bundleOf(program: Program): string {
  return join(ROOT, isOurs(program) ? '.cache/bench' : 'bench/dist', `${program}.mjs`);
}

export async function installPeers(): Promise<void> {
  const stamp = join(BENCH, 'node_modules/.package-lock.json');
  const lockedAt = statSync(join(BENCH, 'package-lock.json')).mtimeMs;
  if (existsSync(stamp) && statSync(stamp).mtimeMs >= lockedAt - 5000) return;
  progress("Installing the other contenders' packages");
  const flags = ['--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  await execa('npm', ['ci', ...flags], { cwd: BENCH, stderr: 'inherit' });
}

/** Nest needs decorator metadata, which tsx does not emit. */
export async function bundlePrograms(): Promise<void> {
  const configurations = Object.entries(PROGRAMS).map(([name, { source }]): Configuration => ({
    mode: 'none',
    target: 'node26',
    devtool: false,
    entry: join(BENCH, 'contenders', source),
    output: { path: join(bundleOf(name as Program), '..'), filename: `${name}.mjs`, module: true },
    externalsType: 'module',
    externals: /^(?![./]|@app\/)/,
    resolve: { extensionAlias: { '.js': '.ts' }, tsConfig: join(ROOT, 'tsconfig.json') },
    module: {
      parser: { javascript: { importMeta: false } },
      rules: [
        {
          test: /\.ts$/,
          loader: 'builtin:swc-loader',
          options: {
            jsc: {
              target: 'es2024',
              parser: { syntax: 'typescript', decorators: true },
              transform: {
                legacyDecorator: true,
                decoratorMetadata: true,
                useDefineForClassFields: false,
              },
            },
          },
        },
      ],
    },
  }));
  const compiler = rspack(configurations);
  const stats = await promisify(compiler.run.bind(compiler))();
  await promisify(compiler.close.bind(compiler))();
  if (stats?.hasErrors()) throw new Advice(stats.toString('errors-only'));
}
