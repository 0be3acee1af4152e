import { format } from 'prettier';
import { withSpread, type Results } from './results.js';

const unique = (values: string[]): string[] => [...new Set(values)];

function table(title: string, head: string[], rows: string[][]): string {
  const rule = head.map((_, index) => (index === 0 ? '---' : '--:'));
  const lines = [head, rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  return `### ${title}\n\n${lines.join('\n')}`;
}

/** Formatted as the docs are, which also lines it up for a terminal. */
export function toMarkdown(
  setting: string,
  ratios: Record<string, number>,
  results: Results,
): Promise<string> {
  const tables = unique(results.figures.map((each) => each.table)).map((title) => {
    const figures = results.figures.filter((each) => each.table === title);
    const columns = unique(figures.map(({ column }) => column));
    const rows = unique(figures.map(({ row }) => row)).map((row) => [
      row,
      ...columns
        .map((column) => results.find(title, row, column))
        .map((figure) => (figure ? withSpread(figure) : '')),
    ]);
    return table(title, ['', ...columns], rows);
  });
  const rows = Object.entries(ratios).map(([name, ratio]) => [`\`${name}\``, String(ratio)]);
  if (rows.length > 0) tables.unshift(table('Ratios', ['', 'Ratio of medians'], rows));
  return format([setting, ...tables].join('\n\n'), { parser: 'markdown' });
}
