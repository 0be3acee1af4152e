import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { progress, ROOT } from '../tools/stack/paths.js';
import { AT_HALF_THE_TEXTBOOK, TABLES } from './ratios.js';
import { rounded, type Figure, type Results } from './results.js';

const [WIDTH, LABELS, BARS, LINE] = [760, 230, 450, 24];

/** A title, and the table and column that it shows. */
type Panel = [title: string, table: string, column: string];

const CHARTS: Record<string, Panel[]> = {
  'docs/performance.svg': [
    ['Orders a second, from POST to paid', TABLES.paid, 'Orders a second'],
    ['The same, 1 ms from Postgres', TABLES.paidOverNetwork, 'Orders a second'],
    ['Orders a second, with a provider that takes 200 ms', TABLES.slowProvider, 'Orders a second'],
    ['POST /orders a second, at 64 connections', TABLES.intake, 'A second, at 64 connections'],
    ['Events a second, through a handler that writes one row', TABLES.inbox, 'Events a second'],
    [
      'Events a second, through a plain TypeORM handler, 1 ms from Postgres',
      TABLES.plainHandler,
      'Events a second',
    ],
    [
      `p99 in ms from POST to paid, ${AT_HALF_THE_TEXTBOOK} (less is better)`,
      TABLES.latency,
      'p99',
    ],
  ],
  'docs/producers.svg': [
    ['Records a second', TABLES.producers, 'Records a second'],
    ['Mean ms for a write (less is better)', TABLES.producers, 'Write, mean ms'],
    [
      'Median ms until a read_committed reader has it (less is better)',
      TABLES.producers,
      'Read, p50 ms',
    ],
  ],
};

/** A bar for the median, and a line from the lowest sample to the highest. */
function bar({ row, median, min, max }: Figure, scale: number, y: number): string {
  const x = (value: number): number => Math.round(LABELS + value * scale);
  const label = row.replace(`, ${AT_HALF_THE_TEXTBOOK}`, '');
  const fill = row.startsWith('ours') ? '#0969da' : '#8c959f';
  return [
    `<text x="${LABELS - 10}" y="${y}" text-anchor="end">${label}</text>`,
    `<rect x="${LABELS}" y="${y - 13}" width="${Math.max(1, x(median) - LABELS)}" height="17" rx="2" fill="${fill}"/>`,
    `<path d="M${x(min)} ${y - 4.5}H${x(max)}" stroke="#1f2328"/>`,
    `<text x="${x(max) + 8}" y="${y}">${rounded(median)}</text>`,
  ].join('\n');
}

/** Writes each chart for which there are figures. */
export function writeCharts({ figures }: Results): void {
  for (const [file, panels] of Object.entries(CHARTS)) {
    const parts: string[] = [];
    let y = 0;
    for (const [title, table, column] of panels) {
      const shown = figures.filter(
        (each) => each.table === table && each.column === column && !each.row.includes('its own'),
      );
      if (shown.length === 0) continue;
      parts.push(`<text x="16" y="${(y += LINE * 1.5)}" font-weight="600">${title}</text>`);
      const scale = BARS / Math.max(...shown.map(({ max }) => max));
      for (const figure of shown) parts.push(bar(figure, scale, (y += LINE)));
    }
    if (parts.length === 0) continue;
    const svg = [
      `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${y + LINE}" width="${WIDTH}" font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">`,
      '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
      ...parts,
      '</svg>\n',
    ];
    writeFileSync(join(ROOT, file), svg.join('\n'));
    progress(`Wrote ${file}`);
  }
}
