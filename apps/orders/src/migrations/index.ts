export * from './1798848001000-orders.js';
export * from './1799100001000-reminders.js';
export * from './1799100002100-late-outcomes.js';
