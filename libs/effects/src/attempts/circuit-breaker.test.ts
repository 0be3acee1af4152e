import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { CircuitBreaker } from './circuit-breaker.js';

const unknown = { kind: 'unknown', detail: 'reset' } as const;
const answered = { kind: 'confirmedAbsent' } as const;

beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'], now: 0 }));
afterEach(() => vi.useRealTimers());

test('scattered failures hold nothing back', async () => {
  const breaker = new CircuitBreaker(100);
  for (let call = 0; call < 1000; call++) await breaker.observe(call % 10 ? unknown : answered);
  expect(breaker.allowed).toBe(100);
});

test('failures in a row hold nothing back while the provider answers the probe', async () => {
  const breaker = new CircuitBreaker(100, async () => true);
  for (let call = 0; call < 1000; call++) await breaker.observe(unknown);
  expect(breaker.allowed).toBe(100);
});

test('an outage allows one attempt after a pause, and answers bring the load back by steps', async () => {
  const breaker = new CircuitBreaker(100);
  for (let call = 0; call < 100; call++) await breaker.observe(unknown);
  expect([breaker.allowed, breaker.pausedBy]).toEqual([0, 'reset']);
  vi.setSystemTime(250);
  expect(breaker.allowed).toBe(1);
  await breaker.observe(answered);
  expect(breaker.allowed).toBe(2);
});

test('Retry-After is obeyed and named as the cause, whatever is answered meanwhile', async () => {
  const breaker = new CircuitBreaker(100);
  await breaker.observe({ kind: 'unavailable', detail: '429', retryAfterMs: 9000 });
  await breaker.observe(answered);
  vi.setSystemTime(8999);
  expect([breaker.allowed, breaker.pausedBy]).toEqual([0, '429']);
  vi.setSystemTime(9000);
  expect([breaker.allowed, breaker.pausedBy]).toEqual([2, undefined]);
});
