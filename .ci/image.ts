import { execa } from 'execa';
import assert from 'node:assert/strict';
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, matchesGlob } from 'node:path';
import { startTemporary } from '../tools/stack/temporary.js';

function linesOf(file: string): string[] {
  const lines = readFileSync(file, 'utf8')
    .replace(/\\\r?\n/g, ' ')
    .split(/\r?\n/);
  return lines.filter((line) => line.trim() && !line.startsWith('#'));
}

/** Docker's rule: the last pattern that matches a path, or a folder above it, decides. */
function isIgnored(path: string, patterns: string[]): boolean {
  const undotted = (text: string): string => text.replace(/(^|\/)\./g, '$1_'); // `*` takes these.
  const last = patterns.findLast((pattern) =>
    ['', '/**'].some((below) =>
      matchesGlob(undotted(path), undotted(pattern.replace(/^!/, '')) + below),
    ),
  );
  return last !== undefined && !last.startsWith('!');
}

async function copyContext(context: string): Promise<void> {
  const patterns = linesOf('.dockerignore');
  const { stdout } = await execa('git', ['ls-files', '-z', '-co', '--exclude-standard']);
  for (const file of stdout.split('\0').filter(existsSync)) {
    if (isIgnored(file, patterns)) continue;
    cpSync(file, join(context, file));
    chmodSync(join(context, file), 0o600); // As in a checkout under umask 077.
  }
}

/** Each stage is a folder, and its commands run on this machine's Node. Returns the last one. */
async function replay(folder: string): Promise<{ cwd: string; env: Record<string, string> }> {
  await copyContext(join(folder, 'context'));
  let [stage, cwd, env] = ['', '', {} as Record<string, string>];
  for (const line of linesOf('Dockerfile')) {
    console.log(`${process.uptime().toFixed(0).padStart(3)} s  ${line}`);
    const [instruction, ...words] = line.split(/\s+/);
    if (instruction === 'FROM') [stage, env] = [join(folder, words[2] ?? 'image'), {}];
    else if (instruction === 'WORKDIR')
      mkdirSync((cwd = join(stage, words[0]!)), { recursive: true });
    else if (instruction === 'ENV')
      Object.assign(env, Object.fromEntries(words.map((word) => word.split('='))));
    else if (instruction === 'RUN')
      await execa('sh', ['-c', words.join(' ')], {
        cwd,
        env: { ...env, npm_config_prefer_offline: 'true' },
      });
    else if (instruction === 'COPY') copy(words, folder, cwd);
    else assert(['USER', 'CMD', 'EXPOSE'].includes(instruction!), `Cannot replay ${instruction}`);
  }
  return { cwd, env };
}

function copy(words: string[], folder: string, cwd: string): void {
  const from = join(folder, /--from=(\S+)/.exec(words.join(' '))?.[1] ?? 'context');
  const paths = words.filter((word) => !word.startsWith('--'));
  const target = paths.pop()!;
  const sources = paths.flatMap((path) =>
    path.includes('*') ? readdirSync(from).filter((name) => matchesGlob(name, path)) : [path],
  );
  for (const source of sources) {
    const to = join(cwd, target, target.endsWith('/') ? basename(source) : '');
    cpSync(join(from, source), to, { recursive: true, verbatimSymlinks: true });
  }
}

/** A variable that compose gives to the wrong service would be ignored in silence. */
function assertReads(service: string, bundle: string, variables: string[]): void {
  const code = readFileSync(bundle, 'utf8');
  const unread = variables.filter(
    (name) => !/^(NODE|MALLOC)_/.test(name) && !code.includes(name.replace(/_SECONDARY$/, '')),
  );
  assert.deepEqual(unread, [], `Compose gives ${service} variables that it does not read`);
}

/** A service answers requests without Kafka, so Postgres is enough to boot them all. */
async function boot({ cwd, env }: Awaited<ReturnType<typeof replay>>): Promise<void> {
  assert(!existsSync(join(cwd, 'node_modules/vitest')), 'The image holds dev dependencies');
  for (const file of readdirSync(cwd, { recursive: true, encoding: 'utf8' }))
    assert(statSync(join(cwd, file)).mode & 0o004, `Only its owner, root, can read ${file}`);
  const apps: string[] = [];
  const { stack, dispose } = await startTemporary({
    only: ['databases'],
    adjust(services) {
      for (const [name, service] of Object.entries(services)) {
        if (service.command[0] !== 'node') continue;
        assert(existsSync(join(cwd, service.command.at(-1)!)), `The image lacks ${name}`);
        if (name !== 'welcome') {
          apps.push(name);
          assertReads(name, join(cwd, service.command.at(-1)!), Object.keys(service.environment));
        }
        service.working_dir = cwd;
        Object.assign(service.environment, env);
      }
    },
  });
  try {
    for (const name of apps) {
      await stack.start(name);
      const page = await fetch(`${stack.url(name)}/docs`);
      assert.equal(page.status, 200, `${name} does not serve /docs`);
      console.log(`${name} is ready, on production dependencies`);
    }
  } finally {
    await dispose();
  }
}

process.umask(0o022); // Docker's, whatever this shell's is.
const folder = mkdtempSync(join(tmpdir(), 'charge-once-image-'));
try {
  await boot(await replay(folder));
} finally {
  rmSync(folder, { recursive: true });
}
