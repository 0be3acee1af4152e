import { knows, type Effect, type News } from '../effect.entity.js';

/**
 * Drops the news that can change nothing, and makes the effect due for the rest. An effect that
 * is still at work finishes that first, since the news may be about what it is just finding out.
 */
export function afterNews(effect: Effect, now: Date): Effect {
  if (effect.news.length === 0) return effect;
  const { accepted, receipt, dueAt } = effect;
  const isAtWork = dueAt !== null && !effect.onlyNews && !accepted;
  const mayGetReceipt = isAtWork || effect.onlyNews;
  const news = effect.news.filter(({ objectId, succeeded }) =>
    succeeded ? !knows(effect, objectId) : mayGetReceipt || objectId === (receipt ?? accepted)?.id,
  );
  if (isAtWork || news.length === 0) return { ...effect, news };
  if (!accepted) return { ...effect, news, onlyNews: true, dueAt: dueAt ?? now };
  const isAboutIt = news.some(({ objectId }) => objectId === accepted.id);
  // While it is leased, `dueAt` is the end of the lease. The attempt's report brings it forward.
  return { ...effect, news, dueAt: isAboutIt && !effect.fencingToken ? now : dueAt };
}

/** What is left once an attempt has read an object. News that came meanwhile may be newer. */
export function unheardNews({ news }: Effect, leased: Effect): News[] {
  const readId = leased.onlyNews ? leased.news[0]!.objectId : leased.accepted?.id;
  return news.filter(({ objectId }, index) => index >= leased.news.length || objectId !== readId);
}
