import canonicalize from 'canonicalize';
import { hash } from 'node:crypto';

/** SHA-256 of the intent's canonical JSON (RFC 8785), so the order of its keys does not matter. */
export function fingerprint(intent: unknown): string {
  return hash('sha256', canonicalize(intent ?? null)!);
}
