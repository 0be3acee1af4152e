import { applyDecorators, HttpCode } from '@nestjs/common';
import { ApiOperation, ApiResponse } from '@nestjs/swagger';
import { STATUS_CODES } from 'node:http';
import type { z } from 'zod';

/** Sets a route's status, and documents it with its reply. Any other status is a problem. */
export function Replies(status: number, schema: z.ZodType, summary: string): MethodDecorator {
  return applyDecorators(
    HttpCode(status),
    ApiOperation({ summary }),
    ApiResponse({ status, description: STATUS_CODES[status], standardSchema: schema }),
    keepOnlyClasses,
  );
}

/**
 * If a type has the same name as its schema, the compiler records the schema as the parameter's
 * class. A global `ValidationPipe` would then fail as it tried to construct it.
 */
const keepOnlyClasses: MethodDecorator = (target, method) => {
  const types = (Reflect.getMetadata('design:paramtypes', target, method) ?? []) as unknown[];
  const classes = types.map((type) => (typeof type === 'function' ? type : Object));
  Reflect.defineMetadata('design:paramtypes', classes, target, method);
};
