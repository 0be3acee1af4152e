import type { ArgumentMetadata, PipeTransform } from '@nestjs/common';
import type { z } from 'zod';
import { Problem } from './problem.js';

/** Applies the `schema` of a parameter. Unlike Nest's own pipe, it names a bad path parameter. */
export class SchemaPipe implements PipeTransform {
  transform(value: unknown, { schema, data: name }: ArgumentMetadata): unknown {
    if (!schema) return value;
    const { data, error } = (schema as z.ZodType).safeParse(value);
    if (!error) return data;
    throw Problem.invalid(error.issues.map((issue) => (name ? { ...issue, path: [name] } : issue)));
  }
}
