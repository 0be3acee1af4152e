import { Api, type Audit } from '@app/audit';
import { messageOf, MINUTE, type Page } from '@app/service';
import { parseArgs, styleText } from 'node:util';
import { userVariables } from '../../tools/stack/compose.js';
import type { About, Report } from './src/scenarios/scenario.js';

// The console's tour in a terminal: `npm run demo`, or `npm run demo -- reply-lost naive-retry`.

const url = `http://127.0.0.1:${userVariables().DEMO_PORT || 3000}`;
const demo = new Api(url, {}, 5 * MINUTE);

const paint: typeof styleText = (style, text) =>
  process.stdout.hasColors?.() ? styleText(style, text) : text;

async function show({ name, title, kind, summary }: About): Promise<boolean> {
  console.log(
    `\n${paint('bold', title)} ${paint('gray', `POST ${url}/scenarios/${name}`)}\n${summary}`,
  );
  const { ok, verdict, steps, checks } = await demo.post<Report>(`/scenarios/${name}`);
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
  const { items } = await demo.get<Page<About>>('/scenarios').catch((error: unknown) => {
    throw new Error(
      `No demo at ${url}: ${messageOf(error)}\nStart it with \`docker compose up\` or \`npm start\``,
    );
  });
  const chosen = names.map((name) => {
    const scenario = items.find((each) => each.name === name.toLowerCase());
    if (scenario) return scenario;
    throw new Error(
      `There is no scenario "${name}". Choose from:\n${items.map((each) => `  ${each.name}`).join('\n')}`,
    );
  });
  const outcomes: boolean[] = [];
  for (const scenario of chosen.length > 0 ? chosen : items) outcomes.push(await show(scenario));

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
