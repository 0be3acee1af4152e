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
  minimum: string;
  maximum?: string;
  version: RegExp;
  elsewhere: string[];
  conda?: string[];
  /** What to do on Linux if it is missing. */
  linux: string;
  brew: string;
}

/** A major version. One that is only preferred gives way to any other that is new enough. */
export interface Version {
  major: number;
  isRequired: boolean;
}

function inEach(parent: string, prefix: string, suffix: string): string[] {
  const names = existsSync(parent) ? readdirSync(parent) : [];
  return names
    .filter((name) => name.startsWith(prefix))
    .toReversed()
    .map((name) => realpathOf(join(parent, name, suffix)));
}

function realpathOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}

const PREREQUISITES = {
  postgres: {
    command: 'initdb',
    title: 'PostgreSQL 15 or later',
    minimum: '15',
    version: /PostgreSQL\) (\d+)/,
    elsewhere: [
      ...inEach('/usr/lib/postgresql', '', 'bin'),
      ...inEach('/usr', 'pgsql-', 'bin'),
      ...inEach('/opt/homebrew/opt', 'postgresql@', 'bin'),
      ...inEach('/usr/local/opt', 'postgresql@', 'bin'),
    ],
    conda: ['postgresql=17'],
    linux: 'Run: sudo apt-get install postgresql',
    brew: 'postgresql@17',
  },
  java: {
    command: 'java',
    title: 'Java 25 or later',
    minimum: '25',
    version: /^\w+ (\d+)/,
    elsewhere: ['/opt/homebrew/opt/openjdk/bin', '/usr/local/opt/openjdk/bin'],
    conda: ['openjdk=25'],
    linux: 'Run: sudo apt-get install openjdk-25-jre-headless',
    brew: 'openjdk',
  },
  maven: {
    command: 'mvn',
    title: 'Maven 3.10 or later',
    minimum: '3.10',
    version: /Maven (\d+\.\d+)/,
    elsewhere: [],
    linux: 'Get it from https://maven.apache.org/download.cgi',
    brew: 'maven',
  },
} satisfies Record<string, Prerequisite>;

const { compare } = new Intl.Collator('en', { numeric: true });

const found = new Map<string, Promise<string>>();

function once(key: string, find: () => Promise<string>): Promise<string> {
  return found.getOrInsertComputed(key, find);
}

/** The folder that holds a program. A missing one is installed under .cache, if conda is at hand. */
export function binariesOf(name: keyof typeof PREREQUISITES): Promise<string> {
  return once(name, () => findOrInstall(name, PREREQUISITES[name]));
}

/** The same, for one version of Postgres. */
export function postgresBinaries({ major, isRequired }: Version): Promise<string> {
  const { minimum } = PREREQUISITES.postgres;
  if (major < Number(minimum))
    throw new Advice(`PostgreSQL ${major} is too old. Use ${minimum} or later`);
  const exact = once(`postgres-${major}`, () =>
    findOrInstall(`postgres-${major}`, {
      ...PREREQUISITES.postgres,
      title: `PostgreSQL ${major}`,
      minimum: String(major),
      maximum: String(major),
      conda: [`postgresql=${major}`],
      linux: `Run: sudo apt-get install postgresql-${major}`,
      brew: `postgresql@${major}`,
    }),
  );
  return isRequired ? exact : exact.catch(() => binariesOf('postgres'));
}

async function findOrInstall(name: string, wanted: Prerequisite): Promise<string> {
  const onPath = (await which(wanted.command, { all: true, nothrow: true })) ?? [];
  const folders = [
    ...inEach(CACHE, name.split('-')[0]!, 'env/bin'),
    ...onPath.map((path) => dirname(realpathSync(path))),
    ...wanted.elsewhere,
  ];
  for (const folder of folders) {
    const { stdout } = await execa(join(folder, wanted.command), ['--version'], {
      reject: false,
      env: pathWith(folder, ...(name === 'maven' ? [await binariesOf('java')] : [])),
    });
    const version = wanted.version.exec(String(stdout))?.[1] ?? '0';
    const { minimum, maximum = version } = wanted;
    if (compare(minimum, version) <= 0 && compare(version, maximum) <= 0) return folder;
  }
  if (wanted.conda && (await installFromConda(name, wanted.title, wanted.conda)))
    return condaBinaries(name);
  const remedy = process.platform === 'darwin' ? `Run: brew install ${wanted.brew}` : wanted.linux;
  throw new Advice(`${wanted.title} is missing. ${remedy}`);
}

/** Where `installFromConda` puts programs. */
export function condaBinaries(name: string): string {
  return join(realpathOf(join(CACHE, name)), 'env/bin');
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
