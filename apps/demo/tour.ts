import { Api, type Audit } from '@app/audit';
import { messageOf, MINUTE, type Page } from '@app/service';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs, styleText } from 'node:util';
import { userVariables } from '../../tools/stack/compose.js';
import { ROOT } from '../../tools/stack/paths.js';
import { Stack } from '../../tools/stack/stack.js';
import { restore, RESTORE } from './restore.js';
import type { About, Report } from './src/scenarios/scenario.js';

// The console's tour in a terminal: `npm run demo`, or `npm run demo -- reply-lost naive-retry`.
// `restore` runs only when it is named.

const paint: typeof styleText = (style, text) =>
  process.stdout.hasColors?.() ? styleText(style, text) : text;

async function nativeStack(): Promise<Stack> {
  const directory = join(ROOT, '.stack');
  const stack = existsSync(join(directory, 'stack.json')) && new Stack(directory);
  if (stack && (await stack.process('postgres').state()) === 'running') return stack;
  throw new Error('`restore` needs the native stack. Start it with `npm start`');
}

async function show(demo: Api, { name, title, kind, summary }: About): Promise<boolean> {
  const stack = name === RESTORE.name && (await nativeStack());
  const source = stack ? stack.directory : `POST ${demo.url}/scenarios/${name}`;
  console.log(`\n${paint('bold', title)} ${paint('gray', source)}\n${summary}`);
  const { ok, verdict, steps, checks } = await (stack
    ? restore(stack)
    : demo.post<Report>(`/scenarios/${name}`));
  for (const { atMs, text } of steps) {
    console.log(`${paint('gray', `${(atMs / 1000).toFixed(1)} s`.padStart(9))}  ${text}`);
  }
  const seen = checks.map((check) => `${check.name}: ${String(check.actual)}`).join(' · ');
  const [colour, label] = !ok
    ? (['red', 'FAILED'] as const)
    : kind === 'naive'
      ? (['yellow', 'DAMAGE'] as const)
      : (['green', 'HELD'] as const);
  console.log(
    `${paint(colour, `${label.padStart(9)}  ${verdict}`)}\n${' '.repeat(11)}${paint('gray', seen)}`,
  );
  return ok;
}

async function tour(names: string[]): Promise<boolean> {
  const url = `http://127.0.0.1:${userVariables().DEMO_PORT || 3000}`;
  const demo = new Api(url, {}, 5 * MINUTE);
  const { items } = await demo.get<Page<About>>('/scenarios').catch((error: unknown) => {
    throw new Error(
      `No demo at ${url}: ${messageOf(error)}\nStart it with \`docker compose up\` or \`npm start\``,
    );
  });
  const known = [...items, RESTORE];
  const chosen = names.map((name) => {
    const scenario = known.find((each) => each.name === name.toLowerCase());
    if (scenario) return scenario;
    throw new Error(
      `There is no scenario "${name}". Choose from:\n${known.map((each) => `  ${each.name}`).join('\n')}`,
    );
  });
  const outcomes: boolean[] = [];
  for (const scenario of chosen.length > 0 ? chosen : items)
    outcomes.push(await show(demo, scenario));

  const { ok, orders, lost, duplicated, mismatched } = await demo.get<Audit>('/audit');
  console.log(
    `\n${outcomes.filter(Boolean).length} of ${outcomes.length} scenarios went as described.`,
  );
  console.log(
    `Audit of ${orders} orders: ${lost} lost, ${duplicated} duplicated, ${mismatched} mismatched.`,
  );
  return ok && outcomes.every(Boolean);
}

try {
  process.exitCode = (await tour(parseArgs({ allowPositionals: true }).positionals)) ? 0 : 1;
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
