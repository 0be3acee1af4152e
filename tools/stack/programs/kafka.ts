import { execa } from 'execa';
import { existsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { tagOf, type Variables } from '../compose.js';
import { LOOPBACK } from '../localise.js';
import { ROOT } from '../paths.js';
import { binariesOf, jarsOf } from '../prerequisites.js';
import { answers, isListening, type Context, type Program } from './program.js';

/** The images' rule: `PREFIX_FOO_BAR` is `foo.bar`, `__` is an underscore and `___` a dash. */
function toProperties(environment: Variables, pattern: RegExp): Variables {
  const separators = ['.', '_', '-'];
  const entries = Object.entries(environment).flatMap(([key, value]) => {
    const name = pattern.exec(key)?.[1]?.toLowerCase();
    return name ? [[name.replace(/_{1,3}/g, (run) => separators[run.length - 1]!), value]] : [];
  });
  return Object.fromEntries(entries) as Variables;
}

function writeProperties({ name, directory }: Context, properties: Variables): string {
  const file = join(directory, `${name}.properties`);
  const escape = (value: string): string =>
    value.replace(
      /[^ -[\]-~]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
  writeFileSync(
    file,
    Object.entries(properties)
      .map(([key, value]) => `${key}=${escape(value)}\n`)
      .join(''),
  );
  return file;
}

async function java(
  { service, services }: Context,
  ...args: string[]
): Promise<[string, ...string[]]> {
  const { KAFKA_HEAP_OPTS = '', KAFKA_JVM_PERFORMANCE_OPTS = '' } = service.environment;
  return [
    join(await binariesOf('java'), 'java'),
    ...`${KAFKA_HEAP_OPTS} ${KAFKA_JVM_PERFORMANCE_OPTS}`.split(' ').filter(Boolean),
    `-Dlog4j2.configurationFile=${pathToFileURL(join(ROOT, 'infra/native/log4j2.properties')).href}`,
    '-cp',
    join(await jarsOf('kafka', tagOf(services.kafka!)), '*'),
    ...args,
  ];
}

export const broker: Program = {
  async prepare(context) {
    const { environment } = context.service;
    const properties = toProperties(environment, /^KAFKA_(?!LOG4J_|.*OPTS$)(.+)/);
    const file = writeProperties(context, properties);
    if (!existsSync(join(properties['log.dirs']!, 'meta.properties'))) {
      const [command, ...args] = await java(context, 'kafka.tools.StorageTool', 'format');
      await execa(command, [...args, '-t', environment.CLUSTER_ID!, '-c', file]);
    }
    return { argv: await java(context, 'kafka.Kafka', file), environment: { LC_ALL: 'C.UTF-8' } };
  },
  isReady: ({ port }) => isListening(port),
};

export const connect: Program = {
  async prepare(context) {
    const { environment } = context.service;
    const file = writeProperties(context, {
      ...toProperties(
        environment,
        /^(BOOTSTRAP_SERVERS|GROUP_ID|[A-Z]+_STORAGE_TOPIC|[A-Z]+_CONVERTER|OFFSET_FLUSH_\w+)$/,
      ),
      ...toProperties(environment, /^CONNECT_(.+)/),
      listeners: `http://${LOOPBACK}:${context.port}`,
      'plugin.path': dirname(await jarsOf('debezium', tagOf(context.service))),
    });
    return {
      argv: await java(context, 'org.apache.kafka.connect.cli.ConnectDistributed', file),
      environment: { LC_ALL: 'C.UTF-8', ...environment },
    };
  },
  isReady: ({ port }) => answers(port, '/health'),
};
