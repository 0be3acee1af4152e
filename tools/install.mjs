// Installs the dependencies unless they are current. Plain JavaScript: it runs before there are any.
import { spawnSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';

if (Number.parseInt(process.versions.node) < 26) {
  console.error(`Node ${process.versions.node} is too old. Install Node 26 or later.`);
  process.exit(1);
}

const locked = existsSync('package-lock.json');
const stamp = 'node_modules/.package-lock.json';
const current =
  existsSync('node_modules/tsx') &&
  existsSync(stamp) &&
  (!locked || statSync(stamp).mtimeMs >= statSync('package-lock.json').mtimeMs - 5000);

if (!current) {
  console.error('Installing npm packages');
  const flags = [
    '--include=dev',
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
    '--loglevel=error',
  ];
  const { status } = spawnSync('npm', [locked ? 'ci' : 'install', ...flags], { stdio: [0, 2, 2] });
  process.exit(status ?? 1);
}
