import type { EventType } from '@app/events';
import { isDeepStrictEqual } from 'node:util';

/**
 * The JSON from which a consumer, who applies the schema again, gets the same output. That is
 * nearly always the output itself, which has the schema's defaults and no unknown fields.
 */
export function toPublish({ type, schema }: EventType, input: unknown, output: unknown): unknown {
  const written = asJson(output);
  if (isDeepStrictEqual(written, input)) return written;
  const readsBack = (json: unknown): boolean => {
    const { success, data } = schema.safeParse(json);
    return success && isDeepStrictEqual(asJson(data), written);
  };
  if (readsBack(written)) return written;

  // A transform cannot be applied twice. The input goes out, without the fields that nothing reads.
  const given = asJson(input);
  if (!readsBack(given)) {
    throw new Error(
      `Cannot publish ${type}: Its schema does not accept it as JSON. For a time, use z.coerce.date()`,
    );
  }
  dropUnread(given, () => readsBack(given));
  return given;
}

function dropUnread(json: unknown, isStillWhole: () => boolean): void {
  if (typeof json !== 'object' || json === null) return;
  for (const [name, value] of Object.entries(json)) {
    const isField = !Array.isArray(json);
    if (isField && Reflect.deleteProperty(json, name) && isStillWhole()) continue;
    Reflect.set(json, name, value);
    dropUnread(value, isStillWhole);
  }
}

function asJson(value: unknown): unknown {
  const replacer = (_: string, each: unknown): unknown =>
    typeof each === 'bigint' ? `${each}` : each;
  return JSON.parse(JSON.stringify(value ?? null, replacer));
}
