import { expect, test } from 'vitest';
import { LiveSettings, Unknown } from './live-settings.js';
import {
  judgeConsumer,
  judgeProducer,
  judgeTopic,
  judgeTransactionTimeout,
} from './requirements.js';

const failing = (findings) =>
  findings.filter(({ status }) => status === 'fail').map(({ name }) => name);

const IN_FLIGHT = 'max.in.flight.requests.per.connection';

test.for<[object, string[]]>([
  [{ 'enable.idempotence': 'true', acks: 'all' }, []],
  [{ 'enable.idempotence': ' TRUE ', acks: '-1', [IN_FLIGHT]: '5' }, []],
  [{}, ['producer idempotence']],
  [{ 'enable.idempotence': 'true', acks: '1' }, ['producer acks']],
  [{ 'enable.idempotence': 'true', [IN_FLIGHT]: '6' }, ['producer requests in flight']],
  [{ [IN_FLIGHT]: '2' }, ['producer idempotence', 'producer requests in flight']],
])('a producer with %j fails %j', ([overrides, names]) => {
  const entries = Object.entries(overrides).map(([key, to]) => [`producer.override.${key}`, to]);
  expect(failing(judgeProducer(Object.fromEntries(entries)))).toEqual(names);
});

test.for<[object, string[]]>([
  [{ autoCommit: false, eachBatchAutoResolve: false }, []],
  [{ autoCommit: false }, ['consumer offset commits']],
  [{ readUncommitted: true }, ['consumer isolation', 'consumer offset commits']],
])('a consumer with %j fails %j', ([options, names]) => {
  expect(failing(judgeConsumer(options, options))).toEqual(names);
});

test.for<[number, object, string[]]>([
  [3, {}, []],
  [2, {}, ['replication factor of t']],
  [3, { 'min.insync.replicas': '1' }, ['minimum in-sync replicas of t']],
  [3, { 'unclean.leader.election.enable': 'true' }, ['unclean leader election of t']],
  [3, { 'cleanup.policy': 'delete,compact' }, ['compaction of t']],
])('a topic with %i replicas and %j fails %j', ([replicas, changes, names]) => {
  const settings = {
    'min.insync.replicas': '2',
    'unclean.leader.election.enable': 'false',
    'cleanup.policy': 'delete',
    ...changes,
  };
  expect(failing(judgeTopic('t', replicas, new LiveSettings(settings)))).toEqual(names);
});

test.for([
  ['900000', 'pass'],
  ['3600000', 'fail'],
])('a maximum transaction timeout of %s ms is a %s', ([ms, status]) => {
  expect(
    judgeTransactionTimeout(new LiveSettings({ 'transaction.max.timeout.ms': ms })).status,
  ).toBe(status);
});

test.for([
  ['leaves it out', {}, /does not show [a-z.]+$/],
  ['gives it no value', { 'cleanup.policy': null, 'min.insync.replicas': '' }, /does not show/],
  ['refuses to say', new Unknown('Refused'), /^Refused$/],
] as const)('a setting is unknown, with the reason, if the broker %s', ([, values, reason]) => {
  const settings = new LiveSettings(values);
  const [replicas, ...rest] = [...judgeTopic('t', 3, settings), judgeTransactionTimeout(settings)];
  expect(replicas!.status).toBe('pass');
  const unknown = { status: 'unknown', actual: expect.stringMatching(reason) };
  expect(rest).toMatchObject([unknown, unknown, unknown, unknown]);
});

test('a masked number is unknown', () => {
  const broker = new LiveSettings({ 'transaction.max.timeout.ms': '****' });
  expect(judgeTransactionTimeout(broker).status).toBe('unknown');
});
