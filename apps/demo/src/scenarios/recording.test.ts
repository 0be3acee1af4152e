import { expect, test } from 'vitest';
import { Recording } from './recording.js';

const newRun = () => new Recording({ name: 'a', title: 'A', kind: 'protected', summary: '' });

test('a check that fails overrules the verdict that the scenario hoped for', async () => {
  const run = newRun();
  const report = await run.perform(async () => {
    run.check('Charges', [2], [1]);
    return 'One charge';
  });
  expect(report).toMatchObject({ ok: false, verdict: 'Charges: expected [1], saw [2]' });
});

test('a scenario that breaks off still puts everything back, last first', async () => {
  const [run, undone] = [newRun(), []];
  const report = await run.perform(async () => {
    run.afterwards(async () => undone.push('first'));
    run.afterwards(() => Promise.reject(new Error('Cannot undo')));
    run.afterwards(async () => undone.push('last'));
    throw new Error('Kafka is down');
  });
  expect(undone).toEqual(['last', 'first']);
  expect(report).toMatchObject({ ok: false, verdict: 'Kafka is down. Cannot undo' });
});
