import { InboxPruner, InboxSettings } from '@app/inbox';
import {
  BadConfiguration,
  Checks,
  DAY,
  duration,
  finding,
  messageOf,
  MINUTE,
  SECOND,
  within,
  type Finding,
} from '@app/service';
import { Injectable, Logger } from '@nestjs/common';
import { OwnOutbox } from '../own-outbox.js';
import { judge, map, Unknown, type Reading } from './live-settings.js';
import { Topics } from './topics.js';

/** A topic, and for how many milliseconds it keeps a record. */
type History = [string, Reading<number>];

/** Checks that the inbox remembers an operation for as long as its event can come again. */
@Injectable()
export class KafkaRetention {
  private readonly logger = new Logger('Retention');

  constructor(
    private readonly topics: Topics,
    private readonly inbox: InboxSettings,
    private readonly pruner: InboxPruner,
    private readonly outbox: OwnOutbox,
    checks: Checks,
  ) {
    checks.retention.set('inbox', () => this.inspectRepublishing());
    checks.retention.set('broker', () => this.inspectBroker());
  }

  /** Refuses an inbox that forgets too soon. A broker that is down does not stop the start. */
  async assertSafe(): Promise<void> {
    const [identities] = await this.inspectRepublishing();
    if (identities?.status === 'fail') {
      throw new BadConfiguration(`${identities.remedy}: expected ${identities.expected}`);
    }
    const [tooLong] = this.tooLong(await within(2 * SECOND, this.histories()).catch(() => []));
    if (tooLong) throw new BadConfiguration(tooLong);
  }

  /** Repeats that check once the broker has answered, and logs what fails or cannot be known. */
  async warnUnlessSafe(): Promise<void> {
    const histories = await this.histories().catch((error: unknown) =>
      this.topics.names.map((topic): History => [topic, new Unknown(messageOf(error))]),
    );
    for (const tooLong of this.tooLong(histories)) this.logger.error(tooLong);
    for (const [topic, history] of histories) {
      if (!(history instanceof Unknown)) continue;
      this.logger.warn(
        `It is unknown whether INBOX_RETENTION_DAYS covers the history of ${topic}. ${history.reason}`,
      );
    }
  }

  private tooLong(histories: History[]): string[] {
    const inbox = this.inbox.INBOX_RETENTION_DAYS * DAY;
    return histories.flatMap(([topic, ms]) =>
      ms instanceof Unknown || ms === Infinity || ms <= inbox
        ? []
        : `Raise INBOX_RETENTION_DAYS: ${topic} can deliver an event again for ${duration(ms)}`,
    );
  }

  private histories(): Promise<History[]> {
    return Promise.all(
      this.topics.names.map(async (topic): Promise<History> => {
        const settings = await this.topics.settingsOf(topic);
        const ms = settings?.number('retention.ms') ?? new Unknown(`${topic} does not exist yet`);
        return [topic, map(ms, (known) => (known < 0 ? Infinity : known))];
      }),
    );
  }

  /** Other services are taken to keep their outbox rows for as long as this one does. */
  private async inspectRepublishing(): Promise<Finding[]> {
    const outbox = this.outbox.find()?.config.OUTBOX_RETENTION_DAYS;
    if (outbox === undefined) return [];
    const inbox = this.inbox.INBOX_RETENTION_DAYS;
    const horizon = await this.pruner.horizon();
    return [
      finding(inbox >= outbox, {
        name: 'inbox identities',
        expected: `at least the ${outbox} days for which an event can be republished`,
        actual: `${inbox} days`,
        remedy: 'Raise INBOX_RETENTION_DAYS',
      }),
      finding((horizon?.getTime() ?? 0) <= Date.now() - outbox * DAY, {
        name: 'pruning horizon',
        expected: 'older than any event that can be republished',
        actual: horizon?.toISOString() ?? 'nothing pruned',
        remedy: 'Review the `expired` dead letters. Dead letters are kept until they are resolved',
      }),
    ];
  }

  private async inspectBroker(): Promise<Finding[]> {
    const minutes = (await this.topics.settingsOf()).number('offsets.retention.minutes');
    const backup = (this.outbox.find()?.config.BACKUP_MAX_AGE_DAYS ?? 0) * DAY;
    const inbox = this.inbox.INBOX_RETENTION_DAYS * DAY;
    return (await this.histories()).flatMap(([topic, history]) => [
      judge(history, {
        name: `history of ${topic}`,
        expected: `from the oldest backup (${duration(backup)}) to the inbox's memory (${duration(inbox)})`,
        passes: (ms) => ms >= backup && ms <= inbox,
        show: duration,
        remedy: "Change the topic's retention.ms",
      }),
      judge(
        map(history, (needed) => map(minutes, (kept) => ({ needed, kept: kept * MINUTE }))),
        {
          name: `group offsets in ${topic}`,
          expected: `at least the topic's history (${history instanceof Unknown ? 'unknown' : duration(history)})`,
          passes: ({ needed, kept }) => kept >= needed,
          show: ({ kept }) => duration(kept),
          remedy:
            "Raise the broker's offsets.retention.minutes, or a long stop ends in a full replay",
        },
      ),
    ]);
  }
}
