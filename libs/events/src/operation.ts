import { hash } from 'node:crypto';
import { identifier } from './fields.js';

const MAX_OPERATION_ID_LENGTH = 128;

export const operationId = identifier(MAX_OPERATION_ID_LENGTH);

/** One business action, however many events ask for it. */
export interface Operation {
  readonly id: string;
  /** When it was authorised. The same in every event that asks for it. */
  readonly time: Date;
  readonly traceparent?: string | undefined;
}

/** Names an operation that follows from another. Doing the work again gives the same name. */
export function deriveOperationId(causeId: string, kind: string): string {
  const id = `${causeId}:${kind}`;
  return id.length <= MAX_OPERATION_ID_LENGTH ? id : `${hash('sha256', causeId)}:${kind}`;
}
