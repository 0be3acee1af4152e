import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { read, writeAll } from '../files.js';
import { Advice, progress, ROOT } from '../stack/paths.js';
import { nextTimestamp } from './migration.js';
import { namesOf, type Names } from './names.js';

// The templates are plain files with `__placeholders__`.
const TEMPLATES = 'tools/generate/service';
const FIRST_PORT = 3004;
const PROMETHEUS = 'infra/prometheus/prometheus.yml';

/** Postgres or YAML gives these a meaning of its own. */
const RESERVED = /^(pg_.*|.*_cdc|template[01]|public|none|null|true|false)$/;

/** Writes a service, and enters it in the build, the compose file and Prometheus's targets. */
export async function generateService(typed: string): Promise<void> {
  const names = namesOf(typed);
  const { kebab, snake } = names;
  const [root, compose, example] = [
    `apps/${kebab}`,
    read('docker-compose.yml'),
    read('.env.example'),
  ];
  if (RESERVED.test(snake)) throw new Advice(`"${kebab}" is a reserved word. Choose another name`);
  if (existsSync(join(ROOT, root)) || compose.includes(`\n  ${kebab}:`))
    throw new Advice(`There is a service "${kebab}" already. Choose another name`);

  const everyPort = compose + read('docker-compose.cluster.yml');
  let port = FIRST_PORT;
  while (everyPort.includes(`:-${port}}`)) port++;
  const variable = `${snake.toUpperCase()}_PORT`;

  const nest = JSON.parse(read('nest-cli.json')) as { projects: Record<string, object> };
  nest.projects[kebab] = { type: 'application', root, sourceRoot: `${root}/src` };

  const entry = `  ${kebab}:
    <<: *event-app
    command: [node, --heap-growing-percent=60, dist/${root}/main.js]
    ports: ['127.0.0.1:\${${variable}:-${port}}:3000']
    environment:
      <<: *event-environment
      DATABASE_URL: postgres://${snake}:demo-${snake}-password@postgres:5432/${snake}
      KAFKA_GROUP_ID: ${kebab}

`;
  const withEntry = insertAfter(
    compose,
    /^services:\n/m,
    entry,
    'a line "services:" in docker-compose.yml',
  );
  const addresses = `http://${kebab}:3000 http://127.0.0.1:\${${variable}:-${port}}`;
  // The welcome and Prometheus are optional: a project may have removed them.
  const withWelcome = withEntry.replace(
    /^( +)APP_BILLING: .*\n/m,
    (line, indent: string) => `${line}${indent}APP_${snake.toUpperCase()}: ${addresses}\n`,
  );
  const job = `  - job_name: ${kebab}\n    static_configs: [{ targets: ['${kebab}:3000'] }]\n`;
  await writeAll({
    ...fromTemplates(`${root}/src`, names),
    'nest-cli.json': JSON.stringify(nest, null, 2),
    'docker-compose.yml': insertAfter(
      withWelcome,
      /^ +SERVICES: [\w ]*\w/m,
      ` ${snake}`,
      'SERVICES in docker-compose.yml',
    ),
    ...(existsSync(join(ROOT, PROMETHEUS)) && {
      [PROMETHEUS]: insertAfter(
        read(PROMETHEUS),
        /^scrape_configs:.*\n/m,
        job,
        `scrape_configs in ${PROMETHEUS}`,
      ),
    }),
    '.env.example': example.replace(/^BILLING_PORT=.*\n/m, `$&${variable}=${port}\n`),
  });
  progress(`
Its handler:  ${root}/src/paid-orders/payment-events.ts
Test it:      npm test -- ${root}
Run it:       stop the stack if it runs, then npm run dev, and see http://127.0.0.1:${port}/docs`);
}

function fromTemplates(folder: string, names: Names): Record<string, string> {
  const values: Record<string, string> = { ...names, timestamp: String(nextTimestamp('apps')) };
  const fill = (text: string): string =>
    text.replace(/__([a-z]+)__/g, (_, key: string) => values[key]!);
  const templates = readdirSync(join(ROOT, TEMPLATES), { recursive: true, encoding: 'utf8' });
  return Object.fromEntries(
    templates
      .filter((file) => file.endsWith('.template'))
      .map((file) => [
        join(folder, fill(file.replace(/\.template$/, ''))),
        fill(read(join(TEMPLATES, file))),
      ]),
  );
}

function insertAfter(yaml: string, place: RegExp, text: string, what: string): string {
  if (!place.test(yaml)) throw new Advice(`Cannot find ${what}`);
  return yaml.replace(place, (found) => found + text);
}
