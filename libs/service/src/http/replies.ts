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
  );
}
