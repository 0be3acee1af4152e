import { execa } from 'execa';
import { parse } from 'yaml';
import { read } from '../tools/files.js';
import { Advice, exitOnFailure } from '../tools/stack/paths.js';
import { promtool } from './promtool.js';

const FOLDER = 'infra/prometheus';

interface Rules {
  groups: { rules: { alert?: string }[] }[];
}

interface Tests {
  tests: { alert_rule_test: { alertname: string; exp_alerts: unknown[] }[] }[];
}

const { groups } = parse(read(`${FOLDER}/alerts.yml`)) as Rules;
const { tests } = parse(read(`${FOLDER}/alerts.test.yml`)) as Tests;
const firstCells = read('docs/operations.md').match(/^\|[^|\n]*/gm) ?? [];

function gapsOf(alert: string): string[] {
  const fires = tests
    .flatMap((test) => test.alert_rule_test)
    .filter(({ alertname }) => alertname === alert)
    .map(({ exp_alerts }) => exp_alerts.length > 0);
  const has = {
    'test in which it fires': fires.includes(true),
    'test in which it does not fire': fires.includes(false),
    'row in docs/operations.md': firstCells.some((cell) => cell.includes(`\`${alert}\``)),
  };
  return Object.entries(has).flatMap(([what, found]) => (found ? [] : `${alert} has no ${what}`));
}

await exitOnFailure(async () => {
  const run = execa({ cwd: FOLDER, stdio: 'inherit' });
  const program = await promtool();
  await run(program, ['check', 'config', 'prometheus.yml']);
  await run(program, ['test', 'rules', 'alerts.test.yml']);

  const alerts = groups.flatMap(({ rules }) => rules.flatMap(({ alert }) => alert ?? []));
  const gaps = alerts.flatMap(gapsOf);
  if (gaps.length > 0) throw new Advice(gaps.join('\n'));
  console.log(`${alerts.length} alerts, each with its tests and its remedy`);
});
