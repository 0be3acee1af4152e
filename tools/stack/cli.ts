import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { welcome } from '../welcome/text.js';
import { userVariables } from './compose.js';
import { Advice, exitOnFailure, progress, ROOT } from './paths.js';
import { Stack } from './stack.js';
import { watch } from './watch.js';

const USAGE = `Usage: npm run stack -- up | down | reset | status
       npm run stack -- stop | start | kill | pause | resume NAME`;
const DIRECTORY = join(ROOT, '.stack');

async function running(stack: Stack): Promise<string[]> {
  const states = await Promise.all(stack.names.map((name) => stack.process(name).state()));
  return stack.names.filter((_, index) => states[index] !== 'stopped');
}

function configure(): Promise<Stack> {
  const variables = userVariables();
  return Stack.configure(DIRECTORY, { variables, files: variables.COMPOSE_FILE?.split(':') });
}

/** What runs keeps the settings that it started with. Otherwise they are read anew. */
async function open(command: string): Promise<Stack> {
  const existing = existsSync(join(DIRECTORY, 'stack.json')) && new Stack(DIRECTORY);
  const keep = existing && (command === 'reset' || (await running(existing)).length > 0);
  return keep ? existing : configure();
}

async function up(stack: Stack): Promise<void> {
  const [since, before] = [Date.now(), await running(stack)];
  progress(`Starting ${stack.names.join(', ')}`);
  try {
    await stack.up();
  } catch (error) {
    if (before.length === 0) await stack.down();
    throw error;
  }
  const headline = `Ready in ${Math.round((Date.now() - since) / 1000)} s. Logs are in .stack/*.log.`;
  const apps = stack.apps.map((name) => ({ name, url: stack.url(name) }));
  console.log(welcome(headline, apps, stack.environment('billing')));
}

async function foreground(stack: Stack, whenUp?: typeof watch): Promise<void> {
  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => {
      if (stopping.signal.aborted) return; // npm passes Ctrl-C on, so it arrives twice.
      stopping.abort();
      progress('Stopping. The data is kept');
      void stack.down().then(() => process.exit(0));
    });
  }
  await up(stack).catch((error: unknown) => {
    if (!stopping.signal.aborted) throw error;
  });
  if (stopping.signal.aborted) return;
  progress('Ctrl-C stops it all.');
  whenUp?.(stack, stopping.signal);
  setInterval(() => {}, 2 ** 30);
}

async function main([command = '', name]: string[]): Promise<void> {
  const stack = await open(command);
  switch (command) {
    case 'foreground':
      return foreground(stack);
    case 'dev':
      return foreground(stack, watch);
    case 'up':
      return up(stack);
    case 'down':
      return stack.down();
    case 'reset':
      return stack.destroy();
    case 'status':
      for (const each of stack.names) {
        const state = await stack.process(each).state();
        console.log(`${each.padEnd(12)}${state.padEnd(10)}127.0.0.1:${stack.port(each)}`);
      }
      return;
    case 'stop':
    case 'start':
    case 'kill':
    case 'pause':
    case 'resume':
      if (name) return stack[command](name);
  }
  throw new Advice(USAGE);
}

await exitOnFailure(() => main(parseArgs({ allowPositionals: true, strict: false }).positionals));
