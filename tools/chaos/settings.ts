/** What the order service needs for the run, so that an abandoned charge ends within it. */
export const CHAOS_SETTINGS = { PAYMENT_ACTION_TIMEOUT_MS: '8000' };
