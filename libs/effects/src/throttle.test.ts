import { expect, test } from 'vitest';
import { Throttle } from './throttle.js';

const unknown = { kind: 'unknown', detail: 'reset' } as const;
const answered = { kind: 'undone' } as const;

test('scattered failures hold nothing back', () => {
  const throttle = new Throttle(100);
  for (let call = 0; call < 1000; call++) throttle.observe(call % 10 ? unknown : answered, 0);
  expect(throttle.allowed(0)).toBe(100);
});

test('an outage leaves one probe after a pause, and answers bring the load back by steps', () => {
  const throttle = new Throttle(100);
  for (let call = 0; call < 100; call++) throttle.observe(unknown, 0);
  expect([throttle.allowed(0), throttle.allowed(250)]).toEqual([0, 1]);
  throttle.observe(answered, 250);
  expect(throttle.allowed(250)).toBe(2);
});

test('Retry-After is obeyed, whatever is answered meanwhile', () => {
  const throttle = new Throttle(100);
  throttle.observe({ kind: 'unavailable', detail: '429', retryAfterMs: 9000 }, 0);
  throttle.observe(answered, 1);
  expect([throttle.allowed(8999), throttle.allowed(9000)]).toEqual([0, 2]);
});
