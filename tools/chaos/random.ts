import { hash } from 'node:crypto';

export type Random = () => number;

/** Numbers from 0 up to 1 that depend on the seed alone. */
export function seeded(seed: number | string): Random {
  let count = 0;
  return () => hash('sha256', `${seed}:${count++}`, 'buffer').readUInt32BE() / 2 ** 32;
}

export function pick<Item>(random: Random, items: readonly Item[]): Item {
  return items[Math.floor(random() * items.length)]!;
}
