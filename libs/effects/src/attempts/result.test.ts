import { expect, test } from 'vitest';
import { newEffect } from '../../../../test/support/effect-model.js';
import { choose } from './result.js';

const made = (id, day, changes = {}) => ({
  id,
  createdAt: `2027-01-0${day}T00:00:00Z`,
  matches: true,
  reference: 'charge:1',
  ...changes,
});
const [old, recent] = [made('old', 1), made('recent', 2)];
const byHand = made('by hand', 3, { reference: undefined });
const anothers = made('other', 1, { reference: 'charge:2' });
const refunded = { ...old, undone: true };

test.for([
  ['one that was made by hand is adopted', {}, [byHand], { receipt: byHand }],
  ['the oldest is kept', {}, [recent, old], { receipt: old, surplus: [recent] }],
  ['one that stands is kept', {}, [refunded, recent], { receipt: recent, surplus: [refunded] }],
  ['a person chooses if a person made one', {}, [old, byHand], { kind: 'review' }],
  [
    'their choice stands',
    { chosenReceiptId: 'by hand' },
    [old, byHand],
    { receipt: byHand, surplus: [old] },
  ],
  [
    'one that is open is followed',
    {},
    [{ ...old, pending: true }],
    { kind: 'accepted', id: 'old' },
  ],
  ['another amount needs a person', {}, [{ ...old, matches: false }], { kind: 'review' }],
  ["another effect's is passed over", {}, [anothers, recent], { receipt: recent, surplus: [] }],
  ["an undo takes another effect's", { undoes: 'surplus' }, [anothers], { receipt: anothers }],
  [
    'one that has failed since is passed over',
    { reversed: ['old'] },
    [old, recent],
    { receipt: recent },
  ],
] as any[])('%s', ([, effect, shown, result]) => {
  expect(choose({ ...newEffect('charge:1', {}), ...effect }, shown)).toMatchObject(result);
});
