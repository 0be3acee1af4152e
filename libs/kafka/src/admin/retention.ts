import { InboxPruner, InboxSettings } from '@app/inbox';
import {
  BadConfiguration,
  Checks,
  DAY,
  duration,
  finding,
  MINUTE,
  SECOND,
  within,
  type Finding,
} from '@app/service';
import { Injectable } from '@nestjs/common';
import { OwnOutbox } from '../own-outbox.js';
import { Topics } from './topics.js';

/** Checks that the inbox remembers an operation for as long as its event can come again. */
@Injectable()
export class KafkaRetention {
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
    const histories = await within(2 * SECOND, this.histories()).catch(() => []);
    for (const [topic, history] of histories) {
      if (history !== Infinity && history > this.inbox.INBOX_RETENTION_DAYS * DAY) {
        throw new BadConfiguration(
          `Raise INBOX_RETENTION_DAYS: ${topic} can deliver an event again for ${duration(history)}`,
        );
      }
    }
  }

  private histories(): Promise<[string, number][]> {
    return Promise.all(
      this.topics.names.map(async (topic): Promise<[string, number]> => {
        const ms = Number((await this.topics.settingsOf(topic))['retention.ms']);
        return [topic, ms < 0 ? Infinity : ms];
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
    const offsets = Number((await this.topics.settingsOf())['offsets.retention.minutes']) * MINUTE;
    const backup = (this.outbox.find()?.config.BACKUP_MAX_AGE_DAYS ?? 0) * DAY;
    const inbox = this.inbox.INBOX_RETENTION_DAYS * DAY;
    return (await this.histories()).flatMap(([topic, history]) => [
      finding(history >= backup && history <= inbox, {
        name: `history of ${topic}`,
        expected: `from the oldest backup (${duration(backup)}) to the inbox's memory (${duration(inbox)})`,
        actual: duration(history),
        remedy: "Change the topic's retention.ms",
      }),
      finding(offsets >= history, {
        name: `group offsets in ${topic}`,
        expected: `at least the topic's history (${duration(history)})`,
        actual: duration(offsets),
        remedy:
          "Raise the broker's offsets.retention.minutes, or a long stop ends in a full replay",
      }),
    ]);
  }
}
