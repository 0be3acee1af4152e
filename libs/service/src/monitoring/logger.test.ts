import { expect, onTestFinished, test, vi } from 'vitest';
import { JsonLogger } from './logger.js';

const circular: Record<string, unknown> = {};
circular.self = circular;

test.for([
  ['plain values', { id: 'a\n"b', level: 'fatal' }, { id: 'a\n"b' }],
  ['a bigint', { id: 1n }, { id: '1' }],
  ['a cycle', { id: circular }, { id: { self: '[Circular]' } }],
] as const)('a line with %s is one JSON object, and keeps its level', async ([, given, shown]) => {
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  new JsonLogger('warn').log('Hidden', given, 'Orders');
  new JsonLogger('log').log('Placed', given, 'Orders');
  await new Promise((resolve) => setImmediate(resolve));
  expect(write.mock.calls.map(([line]) => JSON.parse(String(line)))).toMatchObject([
    { level: 'log', message: 'Placed', context: 'Orders', ...shown },
  ]);
});
