import { hash } from 'node:crypto';
import { configure } from 'safe-stable-stringify';

/** It sorts keys, and refuses what JSON cannot hold. */
const canonicalJson = configure({ strict: true });

/** SHA-256 of the intent's canonical JSON (RFC 8785), so the order of its keys does not matter. */
export function fingerprint(intent: unknown): string {
  return hash('sha256', canonicalJson(intent ?? null)!);
}
