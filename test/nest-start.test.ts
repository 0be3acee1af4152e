import { execa } from 'execa';
import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, onTestFailed, onTestFinished, test, vi } from 'vitest';
import { answers } from '../tools/stack/programs/program.js';
import { freePort } from '../tools/stack/state.js';
import { attach, locate } from './support/inspector.js';
import { expectPaidOnce, place } from './support/orders.js';
import { healthy, stack, until } from './support/system.js';
import { stackVariables } from './support/variables.js';

/** Runs `npx nest start` for the length of the test. Returns a reader of its output. */
function nestStart(...words) {
  const options = { env: stackVariables(), all: true, detached: true, reject: false };
  const command = execa('npx', ['nest', 'start', ...words], options);
  let output = '';
  command.all!.on('data', (chunk) => (output += chunk));
  onTestFailed(() => console.log(output));
  onTestFinished(async () => {
    process.kill(-command.pid!, 'SIGINT'); // Ctrl-C.
    await command;
  });
  return () => output;
}

/** The first line inside the method that has this decorator. */
function handlerBody(folder, decorator) {
  const file = readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((each) => /(?<!\.test)\.ts$/.test(each))
    .map((each) => resolve(folder, each))
    .find((each) => readFileSync(each, 'utf8').includes(decorator))!;
  const lines = readFileSync(file, 'utf8').split('\n');
  const start = lines.findIndex((text) => text.includes(decorator));
  const signature = lines.findIndex((text, index) => index > start && /\): .*\{$/.test(text));
  return { file, line: signature + 1 };
}

test('nest start orders --watch --debug stops at a breakpoint in a handler', async () => {
  onTestFinished(() => stack.start('orders').then(() => healthy()));
  await stack.stop('orders');
  const port = await freePort();
  nestStart('orders', '--watch', '--debug', `127.0.0.1:${port}`);
  await until(() => answers(stack.port('orders'), '/health/pipeline'), true);

  const inspector = await attach(port);
  onTestFinished(inspector.detach);
  const { file, line } = handlerBody('apps/orders/src', '@Inbox(PaymentSucceeded');
  const location = locate(resolve('dist/apps/orders/src/main.js'), file, line);
  const { breakpointId } = await inspector.call('Debugger.setBreakpointByUrl', location);
  const paused = inspector.next('Debugger.paused');
  const placed = place();

  const { hitBreakpoints, callFrames } = await paused;
  const evaluate = async (expression) => {
    const { callFrameId } = callFrames[0];
    const reply = await inspector.call('Debugger.evaluateOnCallFrame', { callFrameId, expression });
    return reply.result.value;
  };
  expect(hitBreakpoints).toEqual([breakpointId]);
  expect(await evaluate('new Error().stack')).toContain(`${file}:`);
  expect(await evaluate('process.env.DATABASE_IDLE_TIMEOUT_MS')).toBe('0');

  await inspector.call('Debugger.disable');
  await expectPaidOnce(await placed);
});

test("nest start billing runs beside the stack's billing, on a port that it names", async () => {
  onTestFinished(() => healthy());
  const output = nestStart('billing');
  const named = () => Number(/this billing is at http:\S+:(\d+)/.exec(output())![1]);
  const port = await vi.waitFor(named, 60_000);
  await until(() => answers(port, '/health/pipeline'), true);
  await expectPaidOnce(await place());
});

test('with NODE_ENV=production, nest start gives an app no demo settings', async () => {
  const { all, exitCode } = await execa('npx', ['nest', 'start', 'orders'], {
    env: { PATH: process.env.PATH, NODE_ENV: 'production' },
    extendEnv: false,
    all: true,
    reject: false,
  });
  expect(all).toContain('Bad configuration');
  expect(exitCode).toBe(1);
});
