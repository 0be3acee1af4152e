import { naiveCheckThenInsert, naiveEventIdInbox } from './naive/inboxes.js';
import { naiveExpiredKey, naiveRetry } from './naive/keys.js';
import { naiveDualWrite, naivePollingRelay } from './naive/publishers.js';
import { naiveBlockingRetry } from './naive/retries.js';
import { hangingTransaction, naiveKafkaTransaction } from './naive/transactions.js';
import { naiveWebhook } from './naive/webhooks.js';
import { cancelAndRefund, clientRetry, happyPath, keyReused } from './protected/clients.js';
import { fingerprintConflict, lateRedrive, poisonRecord } from './protected/dead-letters.js';
import {
  duplicatePublication,
  replayTopic,
  twoEventsOneOperation,
} from './protected/duplicates.js';
import { lateCharge, refundFails, webhookRepeated } from './protected/late-outcomes.js';
import {
  connectorPaused,
  crashAfterCharge,
  crashBeforeOffsetCommit,
  replyLost,
} from './protected/outages.js';
import { handlerFails } from './protected/retries.js';
import type { About, Scenario } from './scenario.js';

export type Entry = Scenario & About;

/** In the order of the tour: what the pair withstands, and the wrong code that does not. */
const TOUR: [protectedOne: Scenario | undefined, naiveOne?: Scenario][] = [
  [happyPath],
  [clientRetry, naiveCheckThenInsert],
  [keyReused],
  [connectorPaused, naiveDualWrite],
  [duplicatePublication, naivePollingRelay],
  [twoEventsOneOperation, naiveEventIdInbox],
  [fingerprintConflict],
  [poisonRecord],
  [handlerFails, naiveBlockingRetry],
  [crashBeforeOffsetCommit],
  [replayTopic],
  [replyLost, naiveRetry],
  [crashAfterCharge, naiveKafkaTransaction],
  [lateRedrive, naiveExpiredKey],
  [cancelAndRefund],
  [webhookRepeated, naiveWebhook],
  [lateCharge],
  [refundFails],
  [undefined, hangingTransaction],
];

export const CATALOGUE: Entry[] = TOUR.flatMap(([safe, naive]): Entry[] => [
  ...(naive ? [{ ...naive, kind: 'naive' as const, twin: safe?.name }] : []),
  ...(safe ? [{ ...safe, kind: 'protected' as const, twin: naive?.name }] : []),
]);
