import {
  BadConfiguration,
  Checks,
  DAY,
  duration,
  finding,
  MINUTE,
  RetentionSettings,
  SECOND,
  within,
  type Finding,
} from '@app/service';
import { Injectable } from '@nestjs/common';
import { Topics } from './topics.js';

/** Holds the broker's clocks against this service's own. */
@Injectable()
export class KafkaRetention {
  constructor(
    private readonly topics: Topics,
    private readonly own: RetentionSettings,
    checks: Checks,
  ) {
    checks.retention.set('broker', () => this.inspect());
  }

  /** Refuses an inbox that forgets sooner than a topic. A broker that is down stops nothing. */
  async assertSafe(): Promise<void> {
    const histories = await within(2 * SECOND, this.histories()).catch(() => []);
    for (const [topic, history] of histories) {
      if (history !== Infinity && history > this.own.INBOX_RETENTION_DAYS * DAY) {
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

  private async inspect(): Promise<Finding[]> {
    const offsets = Number((await this.topics.settingsOf())['offsets.retention.minutes']) * MINUTE;
    const [backup, inbox] = [
      this.own.BACKUP_MAX_AGE_DAYS * DAY,
      this.own.INBOX_RETENTION_DAYS * DAY,
    ];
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
