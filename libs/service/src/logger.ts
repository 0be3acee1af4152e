import { ConsoleLogger, LOG_LEVELS, type LogLevel } from '@nestjs/common';
import { BadConfiguration } from './settings.js';

/** Nest lists every module and route as it starts, which buries what the service has to say. */
const START_UP_CHATTER = new Set([
  'InstanceLoader',
  'NestApplication',
  'NestFactory',
  'NestMicroservice',
  'RouterExplorer',
  'RoutesResolver',
]);

function isFlat(params: unknown): params is object {
  if (params?.constructor !== Object) return false;
  return Object.values(params).every(
    (each) => typeof each !== 'object' && typeof each !== 'bigint',
  );
}

/** One JSON object a line. The lines of one turn of the event loop leave in one write. */
export class JsonLogger extends ConsoleLogger {
  private lines = '';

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
    const [params, context] = rest;
    if (typeof message !== 'string' || rest.length !== 2 || !isFlat(params)) {
      return super.log(message, ...rest);
    }
    if (!this.isLevelEnabled('log')) return;
    const line = { level: 'log', pid: process.pid, timestamp: Date.now(), message, context };
    this.append(JSON.stringify(Object.assign({}, line, params, line)));
  }

  protected override printAsJson(
    ...[message, options]: Parameters<ConsoleLogger['printAsJson']>
  ): void {
    if (options.logLevel === 'log' && START_UP_CHATTER.has(options.context)) return;
    if (options.error instanceof BadConfiguration) return; // `bootstrap` says it in one line.
    this.append(this.stringifyJsonLogObject(this.getJsonLogObject(message, options)));
    if (options.logLevel !== 'log') this.flush();
  }

  private append(line: string): void {
    if (!this.lines) setImmediate(() => this.flush());
    this.lines += `${line}\n`;
  }

  private flush(): void {
    if (this.lines) process.stdout.write(this.lines);
    this.lines = '';
  }
}
