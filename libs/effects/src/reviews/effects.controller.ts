import { Database, paginate } from '@app/database';
import { Idempotency, Idempotent, type IdempotentRequest } from '@app/inbox';
import { OpsController, pageOf, Problem, Replies, type Page } from '@app/service';
import { Body, Get, Param, Post, Query } from '@nestjs/common';
import { Raw } from 'typeorm';
import { EffectStore } from '../effect-store.js';
import { Effect, KIND } from '../effect.entity.js';
import {
  Decided,
  EffectDecision,
  effectIdParameter,
  EffectQuery,
  EffectView,
} from './effect.schemas.js';
import { EffectReviewsService } from './reviews.service.js';

@OpsController('effects')
export class EffectsController {
  constructor(
    private readonly database: Database,
    private readonly store: EffectStore,
    private readonly reviews: EffectReviewsService,
    private readonly idempotency: Idempotency,
  ) {}

  @Get()
  @Replies(200, pageOf(EffectView), 'List effects, by ID, from the last')
  async list(@Query({ schema: EffectQuery }) query: EffectQuery): Promise<Page<EffectView>> {
    const { kind, ...filters } = query;
    // `paginate` has its own condition on the ID, so this one goes under another column.
    const operationId = kind && Raw(() => `${KIND} = :kind`, { kind });
    const { items, nextCursor } = await this.database.read((manager) =>
      paginate<Effect>(manager, Effect, { ...filters, operationId }),
    );
    return { items: items.map((effect) => EffectView.parse(effect)), nextCursor };
  }

  @Get(':id')
  @Replies(200, EffectView, 'Read an effect, with its latest attempts and what operators decided')
  async read(@Param('id', { schema: effectIdParameter }) id: string): Promise<EffectView> {
    const effect = await this.database.read((manager) => manager.findOneBy(Effect, { id }));
    return EffectView.parse(found(effect));
  }

  @Post(':id/resolve')
  @Replies(202, Decided, 'Take an effect out of review')
  resolve(
    @Idempotent() request: IdempotentRequest,
    @Param('id', { schema: effectIdParameter }) id: string,
    @Body({ schema: EffectDecision }) decision: EffectDecision,
  ): Promise<Decided> {
    return this.idempotency.once(request, {
      scope: 'POST /ops/effects/:id/resolve',
      intent: [id, decision],
      work: async (tx) => {
        const [effect] = await this.store.lock(tx, [id]);
        const result = await this.reviews.decide(tx, found(effect), decision);
        if ('objection' in result) throw new Problem(409, result.objection);
        return result;
      },
    });
  }
}

function found<Found>(effect: Found | null | undefined): Found {
  if (!effect) throw new Problem(404, 'id: No such effect');
  return effect;
}
