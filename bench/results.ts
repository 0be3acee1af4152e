import { progress } from '../tools/stack/paths.js';
import type { Window } from './harness/load.js';

/** One cell of a table: the median of its samples, with the lowest and the highest. */
export interface Figure {
  table: string;
  row: string;
  column: string;
  median: number;
  min: number;
  max: number;
  samples: number[];
}

export function percentile(values: number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const position = (sorted.length - 1) * share;
  const [below, above] = [sorted[Math.floor(position)]!, sorted[Math.ceil(position)]!];
  return below + (above - below) * (position % 1);
}

/** Three significant digits: no figure here is better than that. */
export function rounded(value: number): string {
  return value.toLocaleString('en', { maximumSignificantDigits: 3 });
}

export function counted(count: number, what: string): string {
  return `${count.toLocaleString('en')} ${what}`;
}

export function withSpread({ median, min, max }: Figure): string {
  return min === max ? rounded(median) : `${rounded(median)} (${rounded(min)}–${rounded(max)})`;
}

export class Results {
  constructor(readonly figures: Figure[] = []) {}

  add(table: string, row: string, column: string, samples: number[]): Figure {
    const [median, min, max] = [
      percentile(samples, 0.5),
      Math.min(...samples),
      Math.max(...samples),
    ];
    const figure = { table, row, column, median, min, max, samples };
    this.figures.push(figure);
    progress(`  ${row}, ${column}: ${withSpread(figure)}`);
    return figure;
  }

  addRate(table: string, row: string, column: string, windows: Window[]): Figure {
    const rates = windows.map(({ perSecond }) => perSecond);
    const figure = this.add(table, row, column, rates);
    const cpu = cpuOf(windows).map(([name, each]) => `${name} ${rounded(percentile(each, 0.5))}`);
    if (cpu.length > 0) progress(`    µs of CPU for each: ${cpu.join(', ')}`);
    return figure;
  }

  find(table: string, row: string, column?: string): Figure | undefined {
    return this.figures.find(
      (each) => each.table === table && each.row === row && (!column || each.column === column),
    );
  }
}

/** Each process, with its sample from each window. */
export function cpuOf(windows: Window[]): [string, number[]][] {
  return Object.keys(windows[0]!.cpu).map((name) => [name, windows.map(({ cpu }) => cpu[name]!)]);
}
