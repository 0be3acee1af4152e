import { snakeCase } from 'typeorm/util/StringUtils.js';
import { Advice } from '../stack/paths.js';

export interface Names {
  /** For folders and hosts, such as `order-history`. */
  kebab: string;
  /** For databases, roles and replication slots, which take no dash. */
  snake: string;
  pascal: string;
}

/** Takes `order-history`, `order_history` or `OrderHistory` alike. */
export function namesOf(typed: string): Names {
  if (!/^[a-z][a-z\d]*([-_ ][a-z\d]+)*$/i.test(typed) || typed.length > 40) {
    throw new Advice(
      `"${typed}" cannot be a name. Use up to 40 letters, digits and dashes, and start with a letter`,
    );
  }
  const words = snakeCase(typed).split(/[-_ ]+/);
  return {
    kebab: words.join('-'),
    snake: words.join('_'),
    pascal: words.map((word) => word[0]!.toUpperCase() + word.slice(1)).join(''),
  };
}
