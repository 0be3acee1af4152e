import { operationId } from '@app/events';
import {
  oneOf,
  OpsController,
  pageOf,
  PageQuery,
  Problem,
  Replies,
  text,
  uuid,
  type Page,
} from '@app/service';
import { Body, Get, Param, Post, Query } from '@nestjs/common';
import { z } from 'zod';
import { REASONS, type Reason } from '../core/non-retryable.error.js';
import { DeadLetterView, STATUSES, toView, type DeadLetter } from './dead-letter.js';
import { DeadLettersService } from './dead-letters.service.js';
import { RedriveService, type Tally } from './redrive.service.js';

const Filter = z.strictObject({ reason: oneOf(REASONS), operationId }).partial();
const Listing = PageQuery.extend({ ...Filter.shape, status: oneOf(STATUSES).default('open') });
const override = text(500).optional().meta({
  description: 'Why an `expired` operation is known not to have been applied. It is recorded',
});
const note = text(500).optional();
const Redrive = z.strictObject({ override, note }).default({}).meta({ example: {} });
const Discard = z
  .strictObject({ note })
  .default({})
  .meta({ example: { note: 'Sent by mistake' } });
const RedriveAll = Filter.extend({ override, note }).meta({ example: { reason: 'failed' } });
const DiscardAll = Filter.extend({ note })
  .refine((filter) => filter.reason ?? filter.operationId, 'Give a reason or an operationId')
  .meta({ example: { reason: 'invalid', note: 'Sent by mistake' } });
const TallyView = z.object({ matched: z.int(), resolved: z.int() });

@OpsController('dead-letters')
export class DeadLettersController {
  constructor(
    private readonly letters: DeadLettersService,
    private readonly redrives: RedriveService,
  ) {}

  @Get()
  @Replies(200, pageOf(DeadLetterView), 'List dead letters')
  async list(
    @Query({ schema: Listing }) query: z.output<typeof Listing>,
  ): Promise<Page<DeadLetterView>> {
    const { items, nextCursor } = await this.letters.list(query);
    return { items: items.map(toView), nextCursor };
  }

  @Get('counts')
  @Replies(200, z.record(z.enum(REASONS), z.int()), 'Count open dead letters by reason')
  count(): Promise<Record<Reason, number>> {
    return this.letters.count();
  }

  @Get(':id')
  @Replies(200, DeadLetterView, 'Read a dead letter')
  async read(@Param('id', { schema: uuid }) id: string): Promise<DeadLetterView> {
    return toView(await this.find(id));
  }

  @Post(':id/redrive')
  @Replies(200, DeadLetterView, 'Pass it through the inbox again. 409 if it is refused again')
  async redrive(
    @Param('id', { schema: uuid }) id: string,
    @Body({ schema: Redrive }) body: z.output<typeof Redrive>,
  ): Promise<DeadLetterView> {
    const letter = await this.find(id);
    if (letter.reason === 'gap') throw new Problem(409, `It holds no message. ${letter.error}`);
    if (letter.status === 'open') await this.redrives.redrive([letter], body);
    const after = await this.read(id);
    if (after.status === 'redriven') return after;
    if (after.status === 'discarded') throw new Problem(409, 'It has been discarded');
    const hint = after.reason === 'expired' ? '. To apply it anyway, give an `override`' : '';
    throw new Problem(409, `Refused again as ${after.reason}: ${after.error}${hint}`);
  }

  @Post(':id/discard')
  @Replies(200, DeadLetterView, 'Close it without applying it')
  async discard(
    @Param('id', { schema: uuid }) id: string,
    @Body({ schema: Discard }) body: z.output<typeof Discard>,
  ): Promise<DeadLetterView> {
    await this.letters.close([id], 'discarded', body.note);
    const after = await this.read(id);
    if (after.status === 'redriven') throw new Problem(409, 'It has been redriven');
    return after;
  }

  @Post('redrive')
  @Replies(200, TallyView, 'Redrive every open dead letter that matches, oldest first')
  redriveAll(@Body({ schema: RedriveAll }) body: z.output<typeof RedriveAll>): Promise<Tally> {
    return this.redrives.redriveAll(body, body);
  }

  @Post('discard')
  @Replies(200, TallyView, 'Discard every open dead letter that matches')
  discardAll(@Body({ schema: DiscardAll }) body: z.output<typeof DiscardAll>): Promise<Tally> {
    return this.redrives.discardAll(body, body.note);
  }

  private async find(id: string): Promise<DeadLetter> {
    const [letter] = (await this.letters.list({ id, limit: 1 })).items;
    if (!letter) throw new Problem(404, 'id: No such dead letter');
    return letter;
  }
}
