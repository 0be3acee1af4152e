import { instant, messageOf, OpsController, Problem, Replies, SECOND, within } from '@app/service';
import { Body, Get, Logger, Post } from '@nestjs/common';
import { z } from 'zod';
import { Position, Progress, Topics } from '../admin/topics.js';
import { Positions } from './positions.js';

const Rewind = z
  .strictObject({
    to: z.union(
      [z.literal('start'), instant],
      'Expected "start" or a time such as 2027-01-02T15:04:05Z',
    ),
  })
  .default({ to: 'start' })
  .meta({ example: { to: 'start' } });
const Rewinding = z.object({ rewinding: z.array(Position) });
const State = Rewinding.extend({ partitions: z.array(Progress) });

@OpsController('consumer')
export class ConsumerController {
  constructor(
    private readonly topics: Topics,
    private readonly positions: Positions,
  ) {}

  @Get()
  @Replies(200, State, "Read the group's progress, and rewinds that no replica has taken up yet")
  async read(): Promise<z.output<typeof State>> {
    // In this order: a rewind leaves the list only after it has moved the committed offset.
    const rewinding = await this.positions.rewinds();
    return { rewinding, partitions: await fromKafka(this.topics.progress()) };
  }

  @Post('rewind')
  @Replies(202, Rewinding, 'Read again from the start or from a time, on all replicas')
  async rewind(
    @Body({ schema: Rewind }) { to }: z.output<typeof Rewind>,
  ): Promise<z.output<typeof Rewinding>> {
    const [targets, progress] = await fromKafka(
      Promise.all([
        this.topics.positionsAt(to === 'start' ? undefined : new Date(to)),
        this.topics.progress(),
      ]),
    );
    // Never forwards: that would skip records that have not been applied.
    const rewinding = targets.map(({ topic, partition, offset }) => {
      const now = progress.find((each) => each.topic === topic && each.partition === partition);
      return { topic, partition, offset: String(Math.min(Number(offset), now?.committed ?? 0)) };
    });
    await this.positions.requestRewind(rewinding);
    Logger.warn('Rewinding', { to }, ConsumerController.name);
    return { rewinding };
  }
}

function fromKafka<Result>(answer: Promise<Result>): Promise<Result> {
  return within(4 * SECOND, answer).catch((error: unknown) => {
    throw new Problem(503, `Kafka is unavailable: ${messageOf(error)}`, { retryAfterSeconds: 1 });
  });
}
