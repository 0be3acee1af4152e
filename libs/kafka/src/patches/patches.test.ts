import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { expect, onTestFinished, test, vi } from 'vitest';
import './idle-timer.js';

// The other patches are tested on a real broker: aborted records and the high watermark in
// test/kafka-transactions and test/kafka-report, the codecs in test/dead-letters, the partition
// reader in test/recovery, and OAUTHBEARER and the sockets in test/deployment.

const require = createRequire(import.meta.url);

test.for(['kafkajs', 'pg', 'typeorm'])('%s is pinned, since we use its internals', (name) => {
  const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect(dependencies[name]).toMatch(/^\d+\.\d+\.\d+$/);
});

test('an idle connection arms no timer, and one with a pending request does', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const RequestQueue = require('kafkajs/src/network/requestQueue');
  const queue = new RequestQueue({ logger: { debug() {} } });
  queue.checkPendingRequests();
  expect(vi.getTimerCount()).toBe(0);
  queue.pending.push({});
  queue.scheduleCheckPendingRequests();
  expect(vi.getTimerCount()).toBe(1);
});

test('kafkajs still logs the line by which the transport notices a gap', () => {
  const source = readFileSync(require.resolve('kafkajs/src/consumer/consumerGroup'), 'utf8');
  expect(source).toMatch(
    /'Offset out of range, resetting[^']*', \{\s+topic: e.topic,\s+partition: e.partition/,
  );
});
