import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { read, writeAll } from '../files.js';
import { Advice, ROOT } from '../stack/paths.js';
import { Stack } from '../stack/stack.js';

const OLD_NAME = 'charge-once';
const STACK = join(ROOT, '.stack');

/** What npm, compose and Maven all accept, and YAML reads as text. */
const NAME = /^(?!(true|false|null)$)(?=.{1,40}$)[a-z][a-z\d]*(-[a-z\d]+)*$/;

export async function assertCanRename(name: string): Promise<void> {
  if (!NAME.test(name)) {
    throw new Advice(
      `"${name}" cannot be the name. Use up to 40 small letters, digits and dashes, as in my-shop`,
    );
  }
  if (name === OLD_NAME) throw new Advice('That is its name already. Leave --name out');
  // The stack knows its processes by the project's name, and could not stop them afterwards.
  if (await stackIsRunning())
    throw new Advice('The stack is running. Stop it first: npm run stack -- down');
}

async function stackIsRunning(): Promise<boolean> {
  if (!existsSync(join(STACK, 'stack.json'))) return false;
  const stack = new Stack(STACK);
  const states = await Promise.all(stack.names.map((name) => stack.process(name).state()));
  return states.some((state) => state !== 'stopped');
}

/** Binary files stay as they are, and so does the licence, whose terms keep its copyright line. */
export function rename(name: string, files: string[]): Promise<void> {
  const renamed = files
    .filter((file) => file !== 'LICENSE')
    .map((file) => [file, read(file)] as const)
    .filter(([, text]) => text.includes(OLD_NAME) && !/[\0\uFFFD]/u.test(text))
    .map(([file, text]) => [file, text.replaceAll(OLD_NAME, name)] as const);
  return writeAll(Object.fromEntries(renamed));
}

/** What the new name means for data that exists. */
export function dataNotice(name: string): string {
  const native = existsSync(STACK) ? ' npm start goes on with the data in .stack.' : '';
  return `
The project is now ${name}.${native}
If you have run docker compose, its containers and volumes keep the old name, and it will start
with empty ones. For the cluster file, the old name is ${OLD_NAME}-cluster.

  To go on with them, add to .env:  COMPOSE_PROJECT_NAME=${OLD_NAME}
  To delete them:                   docker compose --project-name ${OLD_NAME} down --volumes`;
}
