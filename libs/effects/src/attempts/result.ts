import { knows, type Effect } from '../effect.entity.js';
import type { Answer, Receipt } from '../provider.js';

/** The provider's answer, or what the attempt concluded without one. */
export type AttemptResult =
  | Extract<Answer, { kind: 'accepted' | 'declined' | 'running' }>
  | { kind: 'succeeded'; receipt: Receipt; surplus?: Receipt[] }
  /** After `lagMs`, a search will show all that the key did. */
  | { kind: 'spent'; detail: string; lagMs: number }
  /** The key is spent, the lag has passed, and the search is empty. */
  | { kind: 'confirmedAbsent' }
  /** The news held nothing that the effect did not know. */
  | { kind: 'unchanged' }
  | { kind: 'review' | 'unknown'; detail: string }
  | { kind: 'unavailable'; detail: string; retryAfterMs: number };

/** The name of a result in stored attempts, logs and metrics. */
export function outcomeOf({ kind }: AttemptResult): string {
  return kind === 'spent' ? 'sealed' : kind === 'confirmedAbsent' ? 'undone' : kind;
}

export function review(detail: string): AttemptResult {
  return { kind: 'review', detail };
}

export function adopt(receipt: Receipt, surplus: Receipt[] = []): AttemptResult {
  if (!receipt.matches) return review(`${receipt.id} is not what was asked for`);
  return { kind: 'succeeded', receipt, surplus };
}

/**
 * Picks an effect's receipt from what the provider shows. Of several that were made for it, the
 * oldest that still stands is kept. If someone else has made any of them, an operator must choose.
 */
export function choose(effect: Effect, shown: Receipt[]): AttemptResult | undefined {
  const all = [...new Map(shown.map((each) => [each.id, each])).values()].filter((each) =>
    isCandidate(effect, each),
  );
  const done = all
    .filter(({ pending }) => !pending)
    .toSorted(
      (a, b) =>
        Number(a.undone ?? 0) - Number(b.undone ?? 0) ||
        Date.parse(a.createdAt) - Date.parse(b.createdAt),
    );
  if (done.length === 0) return all[0] && { kind: 'accepted', id: all[0].id };

  const own = done.filter(({ reference }) => reference === effect.id);
  const chosen = done.find(({ id }) => id === effect.chosenReceiptId);
  if (!chosen && done.length > 1 && own.length < done.length) {
    const ids = done.map(({ id }) => id).join(', ');
    return review(`The provider has ${done.length} for this reference: ${ids}`);
  }
  const receipt = chosen ?? done[0]!;
  return adopt(
    receipt,
    own.filter((each) => each !== receipt),
  );
}

/** A receipt is undone whole, so an undo is content with one that was made for another effect. */
function isCandidate(effect: Effect, { id, reference, unrelated }: Receipt): boolean {
  const isAnothers = reference !== undefined && reference !== effect.id && !effect.undoes;
  return !unrelated && !isAnothers && !knows(effect, id);
}
