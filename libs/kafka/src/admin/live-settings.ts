import { finding, type Finding } from '@app/service';

/** Stands in for a value that the broker does not give. */
export class Unknown {
  constructor(readonly reason: string) {}
}

export type Reading<Value> = Value | Unknown;

type Values = Readonly<Record<string, string | null | undefined>>;

/** The settings of a topic or a broker. A managed broker hides some, and an ACL can hide all. */
export class LiveSettings {
  constructor(private readonly values: Reading<Values>) {}

  text(key: string): Reading<string> {
    if (this.values instanceof Unknown) return this.values;
    return this.values[key] || new Unknown(`The broker does not show ${key}`);
  }

  number(key: string): Reading<number> {
    return map(this.text(key), (text) =>
      Number.isNaN(Number(text)) ? new Unknown(`The broker gives ${key} as ${text}`) : Number(text),
    );
  }
}

export function map<From, To>(
  reading: Reading<From>,
  convert: (value: From) => Reading<To>,
): Reading<To> {
  return reading instanceof Unknown ? reading : convert(reading);
}

interface Requirement<Value> extends Omit<Finding, 'actual' | 'status'> {
  passes: (value: Value) => boolean;
  show?: (value: Value) => string;
}

/** What is unknown neither passes nor fails. Its finding gives the reason. */
export function judge<Value>(
  reading: Reading<Value>,
  { passes, show = String, ...about }: Requirement<Value>,
): Finding {
  if (!(reading instanceof Unknown))
    return finding(passes(reading), { ...about, actual: show(reading) });
  const remedy = "Allow DescribeConfigs, or look the setting up in your provider's console";
  return { ...about, actual: reading.reason, status: 'unknown', remedy };
}
