import { ConsoleLogger, LOG_LEVELS, type LogLevel } from '@nestjs/common';
import { pid } from 'node:process';
import { BadConfiguration } from '../config/settings.js';

/** Nest lists every module and route as it starts, which buries what the service has to say. */
const START_UP_CHATTER = new Set([
  'InstanceLoader',
  'NestApplication',
  'NestFactory',
  'NestMicroservice',
  'RouterExplorer',
  'RoutesResolver',
]);

function isPlain(value: unknown): boolean {
  return typeof value === 'string' || typeof value === 'number' || value === undefined;
}

/** One JSON object a line. The lines of one turn of the event loop leave in one write. */
export class JsonLogger extends ConsoleLogger {
  private readonly lines: (string | object)[] = [];

  constructor(level: LogLevel) {
    super({
      json: true,
      flattenParams: true,
      logLevels: LOG_LEVELS.slice(LOG_LEVELS.indexOf(level)),
    });
    process.on('exit', () => this.flush());
  }

  /** Each operation logs a line of plain values, which needs none of Nest's costly safeguards. */
  override log(message: unknown, ...rest: unknown[]): void {
    if (!this.isLevelEnabled('log')) return;
    const [params, context] = rest as [Record<string, unknown> | undefined, unknown];
    const line: Record<string, unknown> = {
      level: 'log',
      pid,
      timestamp: Date.now(),
      message,
      context,
    };
    if (rest.length !== 2 || params?.constructor !== Object) return super.log(message, ...rest);
    for (const name in params) line[name] ??= params[name];
    if (Object.values(line).every(isPlain)) this.append(line);
    else super.log(message, ...rest);
  }

  protected override printAsJson(
    ...[message, options]: Parameters<ConsoleLogger['printAsJson']>
  ): void {
    if (options.logLevel === 'log' && START_UP_CHATTER.has(options.context)) return;
    if (options.error instanceof BadConfiguration) return; // `bootstrap` says it in one line.
    this.append(this.stringifyJsonLogObject(this.getJsonLogObject(message, options)));
    if (options.logLevel !== 'log') this.flush();
  }

  private append(line: string | object): void {
    if (this.lines.push(line) === 1) setImmediate(() => this.flush());
  }

  private flush(): void {
    const lines = this.lines
      .splice(0)
      .map((line) => (typeof line === 'string' ? line : JSON.stringify(line)));
    if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
  }
}
