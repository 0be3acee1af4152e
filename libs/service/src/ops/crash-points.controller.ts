import { Body, Delete, Get, Post } from '@nestjs/common';
import { z } from 'zod';
import { Replies } from '../http/replies.js';
import { text } from '../http/schemas.js';
import { armedCrashPoints, CRASH_ACTIONS, CRASH_POINTS } from './crash-points.js';
import { OpsController } from './ops-controller.decorator.js';

const Arming = z.strictObject({
  point: z.enum(CRASH_POINTS),
  match: text(128).meta({ description: 'A customer ID, say', example: 'cus_doomed' }),
  action: z.enum(CRASH_ACTIONS).default('kill'),
});
const Armed = z.object({ items: z.array(Arming) });

@OpsController('crash-points')
export class CrashPointsController {
  @Post()
  @Replies(200, Armed, 'Kill this process, or throw, when matching work reaches a point')
  arm(
    @Body({ schema: Arming }) { point, ...arming }: z.output<typeof Arming>,
  ): z.output<typeof Armed> {
    armedCrashPoints.set(point, arming);
    return this.list();
  }

  @Get()
  @Replies(200, Armed, 'List the armed points. A process that has restarted has none')
  list(): z.output<typeof Armed> {
    return { items: [...armedCrashPoints].map(([point, arming]) => ({ point, ...arming })) };
  }

  @Delete()
  @Replies(200, Armed, 'Disarm every point')
  disarm(): z.output<typeof Armed> {
    armedCrashPoints.clear();
    return this.list();
  }
}
