import { execa } from 'execa';
import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import which from 'which';
import { readCompose } from '../tools/stack/compose.js';
import { condaBinaries, installFromConda } from '../tools/stack/prerequisites.js';

interface Resolved {
  image?: string;
  build?: object;
  environment?: Record<string, string>;
  depends_on?: Record<string, { condition: string }>;
  restart?: string;
  volumes?: { type: string; bind?: { selinux?: string } }[];
  ports?: { host_ip: string; published: string; target: number }[];
}

async function program(name: string): Promise<string> {
  const local = (): string => join(condaBinaries(name), name);
  const found = existsSync(local()) ? local() : await which(name, { nothrow: true });
  if (!found && !(await installFromConda(name, name, [name])))
    throw new Error(`${name} is missing. Install it, or micromamba`);
  return found ?? local();
}

/** Compose accepts the files, and reads from them what the native runner reads. */
async function check(files: string[]): Promise<void> {
  const options = ['--env-file=/dev/null', ...files.map((file) => `--file=${file}`)];
  const { stdout } = await execa(compose, [...options, 'config', '--format=json'], {
    env: { PATH: process.env.PATH },
    extendEnv: false,
  });
  const { services } = JSON.parse(stdout) as { services: Record<string, Resolved> };
  const native = readCompose(files, {});
  assert.deepEqual(Object.keys(native).toSorted(), Object.keys(services).toSorted());
  for (const [name, { image, build, ports = [], ...rest }] of Object.entries(services)) {
    const { environment, depends_on } = native[name]!;
    assert.deepEqual(environment, rest.environment ?? {});
    assert.deepEqual(
      Object.keys(depends_on).toSorted(),
      Object.keys(rest.depends_on ?? {}).toSorted(),
    );
    assert.deepEqual(
      native[name]!.ports,
      ports.map((port) => `${port.host_ip}:${port.published}:${port.target}`),
    );
    assert(!(build && image), `${name} names the image that it builds. Parallel builds collide`);
  }
  checkFirstStart(services);
  console.log(`${files.join(' + ')}: ${Object.keys(services).join(' ')}`);
}

/** What `up --wait` needs in order to return, and to do so only when an order can be paid. */
function checkFirstStart(services: Record<string, Resolved>): void {
  const awaited = Object.values(services.welcome?.environment ?? {});
  for (const [name, { build, ports = [], restart = 'no', volumes = [] }] of Object.entries(
    services,
  )) {
    for (const { published, target } of build ? ports : []) {
      const addresses = `http://${name}:${target} http://127.0.0.1:${published}`;
      assert(awaited.includes(addresses), `The welcome lacks an APP_ variable with ${addresses}`);
    }
    for (const { type, bind } of volumes)
      assert(type !== 'bind' || bind?.selinux, `Under SELinux, the mount of ${name} needs :z`);
    const isJob = Object.values(services).some(
      ({ depends_on }) => depends_on?.[name]?.condition === 'service_completed_successfully',
    );
    // `--wait` fails on any other container that exits, and waits for ever on a job that restarts.
    assert.match(restart, isJob ? /^(no|on-failure:\d+)$/ : /^unless-stopped$/, `${name}: restart`);
  }
}

const compose = await program('docker-compose');
await check(['docker-compose.yml']);
for (const file of readdirSync('.').filter((name) => /^docker-compose\..+\.yml$/.test(name)))
  await check(['docker-compose.yml', file]);

const workflows = readdirSync('.github/workflows').map((name) => `.github/workflows/${name}`);
await execa(await program('actionlint'), workflows, { stdio: 'inherit' });
console.log(`${workflows.join(', ')}: no findings`);
