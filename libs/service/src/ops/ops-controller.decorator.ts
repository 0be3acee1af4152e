import {
  applyDecorators,
  Controller,
  Injectable,
  UseFilters,
  UseGuards,
  UsePipes,
  type CanActivate,
  type ExecutionContext,
} from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { settings } from '../config/settings.js';
import { ProblemFilter } from '../http/problem.js';
import { SchemaPipe } from '../http/schema-pipe.js';
import { checkToken, Public, tokenVariables } from '../http/tokens.js';

export class OpsSettings extends settings(tokenVariables('OPS_TOKEN')) {}

@Injectable()
class OpsGuard implements CanActivate {
  constructor(private readonly config: OpsSettings) {}

  canActivate(context: ExecutionContext): boolean {
    const http = context.switchToHttp();
    const problem = checkToken(http.getRequest(), http.getResponse(), 'OPS_TOKEN', {
      ...this.config,
    });
    if (problem) throw problem;
    return true;
  }
}

/**
 * A controller under `/ops`. It brings its own guard, validation and error format, so it is safe
 * in any app. Its module imports `OperationsModule`. A global pipe may have applied a parameter's
 * schema already, so each schema must accept its own output.
 */
export function OpsController(path: string): ClassDecorator {
  return applyDecorators(
    Controller(`ops/${path}`),
    ApiTags('ops'),
    Public(), // Its callers send the OPS_TOKEN, and not the app's own login.
    UseGuards(OpsGuard),
    UsePipes(SchemaPipe),
    UseFilters(ProblemFilter),
  );
}
