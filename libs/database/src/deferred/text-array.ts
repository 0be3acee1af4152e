const TEXT_OID = 25;

/** A `text[]` parameter in Postgres's binary form, which needs no escaping and no parsing. */
export function textArray(values: readonly (string | null)[]): Buffer {
  // Dimensions, flags, element type, length and lower bound. Then each element, after its size.
  const header = [1, 0, TEXT_OID, values.length, 1];
  let size = 4 * (header.length + values.length);
  for (const value of values) size += value === null ? 0 : Buffer.byteLength(value);
  const bytes = Buffer.allocUnsafe(size);
  let at = 0;
  for (const word of header) at = bytes.writeInt32BE(word, at);
  for (const value of values) {
    const length = value === null ? 0 : bytes.write(value, at + 4);
    at = bytes.writeInt32BE(value === null ? -1 : length, at) + length;
  }
  return bytes;
}
