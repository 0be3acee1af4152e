import { execa } from 'execa';
import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import which from 'which';
import { Advice, progress, ROOT } from './paths.js';
import { reachableFolder } from './server-user.js';

const CACHE = join(ROOT, '.cache');

interface Prerequisite {
  command: string;
  title: string;
  minimum: number;
  version: RegExp;
  elsewhere: string[];
  conda: string[];
  apt: string;
  brew: string;
}

function inEach(parent: string, suffix: string): string[] {
  const names = existsSync(parent) ? readdirSync(parent) : [];
  return names.toReversed().map((name) => join(parent, name, suffix));
}

const PREREQUISITES = {
  postgres: {
    command: 'initdb',
    title: 'PostgreSQL 15 or later',
    minimum: 15,
    version: /PostgreSQL\) (\d+)/,
    elsewhere: [
      ...inEach('/usr/lib/postgresql', 'bin'),
      '/opt/homebrew/opt/postgresql@17/bin',
      '/usr/local/opt/postgresql@17/bin',
    ],
    conda: ['postgresql=17'],
    apt: 'postgresql',
    brew: 'postgresql@17',
  },
  java: {
    command: 'java',
    title: 'Java 17 or later',
    minimum: 17,
    version: /^\w+ (\d+)/,
    elsewhere: ['/opt/homebrew/opt/openjdk/bin', '/usr/local/opt/openjdk/bin'],
    conda: ['openjdk=21'],
    apt: 'default-jre-headless',
    brew: 'openjdk',
  },
  maven: {
    command: 'mvn',
    title: 'Maven',
    minimum: 3,
    version: /Maven (\d+)/,
    elsewhere: [],
    conda: ['maven', 'openjdk=21'],
    apt: 'maven',
    brew: 'maven',
  },
} satisfies Record<string, Prerequisite>;

const found = new Map<string, Promise<string>>();

/** The folder that holds a program. A missing one is installed under .cache, if conda is at hand. */
export function binariesOf(name: keyof typeof PREREQUISITES): Promise<string> {
  if (!found.has(name)) found.set(name, findOrInstall(name, PREREQUISITES[name]));
  return found.get(name)!;
}

async function findOrInstall(name: string, wanted: Prerequisite): Promise<string> {
  const onPath = (await which(wanted.command, { all: true, nothrow: true })) ?? [];
  const folders = [
    condaBinaries(name),
    ...onPath.map((path) => dirname(realpathSync(path))),
    ...wanted.elsewhere,
  ];
  for (const folder of folders) {
    const { stdout } = await execa(join(folder, wanted.command), ['--version'], {
      reject: false,
      env: pathWith(folder),
    });
    if (Number(wanted.version.exec(String(stdout))?.[1]) >= wanted.minimum) return folder;
  }
  if (await installFromConda(name, wanted.title, wanted.conda)) return condaBinaries(name);
  const remedy =
    process.platform === 'darwin'
      ? `brew install ${wanted.brew}`
      : `sudo apt-get install ${wanted.apt}`;
  throw new Advice(`${wanted.title} is missing. Run: ${remedy}`);
}

/** Where `installFromConda` puts programs. */
export function condaBinaries(name: string): string {
  const folder = join(CACHE, name);
  return join(existsSync(folder) ? realpathSync(folder) : folder, 'env/bin');
}

/** Installs packages under `.cache/NAME`. Returns false if no conda is at hand. */
export async function installFromConda(
  name: string,
  title: string,
  packages: string[],
): Promise<boolean> {
  const conda = ['micromamba', 'mamba', 'conda'].find((each) =>
    which.sync(each, { nothrow: true }),
  );
  if (!conda) return false;
  progress(`Installing ${title} into .cache`);
  const prefix = join(await reachableFolder(join(CACHE, name)), 'env');
  const options = ['-y', '-q', '--override-channels', '--channel=conda-forge'];
  const { failed, all } = await execa(conda, ['create', ...options, '-p', prefix, ...packages], {
    all: true,
    reject: false,
  });
  if (failed) throw new Advice(`${conda} could not install ${title}.\n${all}`);
  return true;
}

function pathWith(...folders: string[]): { PATH: string } {
  return { PATH: [...folders, process.env.PATH].join(':') };
}

/** A plugin must use the worker's own copies of these. */
const WORKER_JARS =
  '-DexcludeGroupIds=org.apache.kafka,org.slf4j,com.fasterxml.jackson,jakarta.ws.rs,at.yawk.lz4,org.xerial.snappy,com.github.luben';

/** The folder of a profile's jars, at the version of its image. Maven fetches them once. */
export function jarsOf(profile: 'kafka' | 'debezium', version: string): Promise<string> {
  const folder = join(CACHE, `${profile}-${version}`, 'jars');
  // One download at a time: two Mavens must not write one local repository together.
  return (downloads = downloads.then(async () => {
    if (existsSync(folder)) return folder;
    const [maven, java] = [await binariesOf('maven'), await binariesOf('java')];
    progress(`Fetching the jars of ${profile} ${version}`);
    const partial = join(CACHE, `partial-${process.pid}`);
    rmSync(partial, { recursive: true, force: true });
    const { failed, all } = await execa(
      join(maven, 'mvn'),
      [
        '-B',
        '-q',
        `-P${profile}`,
        `-Dimage.version=${version}`,
        `-DoutputDirectory=${partial}`,
        'dependency:copy-dependencies',
        ...(profile === 'debezium' ? [WORKER_JARS] : []),
      ],
      { cwd: join(ROOT, 'infra/native'), env: pathWith(java), all: true, reject: false },
    );
    if (failed)
      throw new Advice(`Maven could not fetch the jars. Check the network, and try again.\n${all}`);
    mkdirSync(dirname(folder), { recursive: true });
    renameSync(partial, folder);
    return folder;
  }));
}

let downloads = Promise.resolve('');
