import { execa } from 'execa';
import getPort, { portNumbers } from 'get-port';
import { userVariables, type Variables } from './compose.js';
import { settingsFromHost } from './from-host.js';
import { LOOPBACK } from './localise.js';
import { Advice, exitOnFailure, progress } from './paths.js';
import { isListening } from './programs/program.js';

// `nest start` runs this in place of `node`: see `exec` in nest-cli.json. It passes its arguments
// on to Node, and adds the app's settings from docker-compose.yml.
const nodeArguments = process.argv.slice(2);

/** Postgres would end a transaction that waits at a breakpoint. */
const DEBUG_SETTINGS = { DATABASE_IDLE_TIMEOUT_MS: '0' };

async function developmentSettings(): Promise<Variables> {
  const name = /\bdist\/apps\/([^/]+)\//.exec(nodeArguments.join(' '))?.[1];
  if (!name) throw new Advice('Name an app under apps/, as in: npx nest start orders');
  const settings = settingsFromHost(name, userVariables());
  const isDebugged = nodeArguments.some((argument) => argument.startsWith('--inspect'));
  const port = await choosePort(name, Number(settings.PORT));
  return { ...settings, ...(isDebugged && DEBUG_SETTINGS), PORT: String(port) };
}

async function choosePort(name: string, usual: number): Promise<number> {
  if (!(await isListening(usual))) return usual;
  const port = await getPort({ host: LOOPBACK, port: portNumbers(usual + 100, usual + 199) });
  progress(`Port ${usual} is taken, so this ${name} is at http://${LOOPBACK}:${port}
If the stack's ${name} is running, the two share the events. To get them all here, stop it:
  npm run stack -- stop ${name}    or    docker compose stop ${name}`);
  return port;
}

await exitOnFailure(async () => {
  const env = process.env.NODE_ENV === 'production' ? {} : await developmentSettings();
  // Nest signals the app too. Waiting for it to end frees its ports before the next start.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
  const options = { env, stdio: 'inherit', reject: false, cleanup: false } as const;
  const { exitCode = 1 } = await execa(process.execPath, nodeArguments, options);
  process.exit(exitCode);
});
