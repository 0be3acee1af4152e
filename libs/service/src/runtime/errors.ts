export interface Issue {
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
  readonly message: string;
}

export function fieldOf(issue: Issue): string {
  return (issue.path ?? [])
    .map((part) => String(typeof part === 'object' ? part.key : part))
    .join('.');
}

/** Says on one line which fields are wrong and why. */
export function explain(issues: readonly Issue[]): string {
  return issues
    .slice(0, 10)
    .map((issue) => [fieldOf(issue), issue.message].filter(Boolean).join(': '))
    .join('; ');
}

export function messageOf(error: unknown): string {
  // A refused connection to a name with several addresses has no message of its own.
  if (error instanceof AggregateError) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}
