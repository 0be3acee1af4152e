import type { Database } from '@app/database';
import type { Broker } from '../system/broker.js';
import type { System } from '../system/system.js';
import type { Tracer } from '../trace/tracer.js';
import { Recording } from './recording.js';
import type { About } from './scenario.js';

/** A recording inside the demo's server, which can also reach Kafka and the demo's own database. */
export class Run extends Recording {
  constructor(
    about: About,
    system: System,
    readonly broker: Broker,
    readonly tracer: Tracer,
    readonly database: Database,
  ) {
    super(about, system);
  }
}
