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
 * A compiler may record any value that has the name of a parameter's type as its class: a schema,
 * or the function `z.output`. A global `ValidationPipe` would then fail as it tried to construct it.
 */
const keepOnlyClasses: MethodDecorator = (target, method) => {
  const types = (Reflect.getMetadata('design:paramtypes', target, method) ?? []) as unknown[];
  const classes = types.map((type) => (isClass(type) ? type : Object));
  Reflect.defineMetadata('design:paramtypes', classes, target, method);
};

/** Unlike a plain function's, the prototype of a class cannot be replaced. */
function isClass(value: unknown): boolean {
  return Object.getOwnPropertyDescriptor(Object(value), 'prototype')?.writable === false;
}
