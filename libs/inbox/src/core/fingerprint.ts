import { UUIDS } from '@app/events';
import { hash } from 'node:crypto';
import { configure } from 'safe-stable-stringify';

/** It sorts keys, and refuses what JSON cannot hold. */
const canonicalJson = configure({ strict: true });

/** The first few UUIDs of an intent may each have their own letter case. The rest share one. */
const MAX_CASE_CHOICES = 6;

/** SHA-256 of the intent's canonical JSON (RFC 8785), so the order of its keys does not matter. */
export function fingerprint(intent: unknown): string {
  return hash('sha256', canonicalJson(intent ?? null)!);
}

/** Whether a stored fingerprint is this intent's, with any of its UUIDs in another letter case. */
export function matchesInAnyCase(stored: string, intent: unknown): boolean {
  const json = canonicalJson(intent ?? null)!;
  const choices = Math.min(json.match(UUIDS)?.length ?? 0, MAX_CASE_CHOICES);
  for (let capitals = 0; capitals < 2 ** choices; capitals++) {
    let index = 0;
    const spelling = json.replace(UUIDS, (uuid) =>
      capitals & (1 << Math.min(index++, choices - 1)) ? uuid.toUpperCase() : uuid.toLowerCase(),
    );
    if (hash('sha256', spelling) === stored) return true;
  }
  return false;
}
