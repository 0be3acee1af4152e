import { oneOf, Replies } from '@app/service';
import { Body, Controller, Delete, Get, Param, Post, UseGuards } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { z } from 'zod';
import { Runner } from '../scenarios/runner.js';
import { Report } from '../scenarios/scenario.js';
import { System } from '../system/system.js';
import { BetweenScenarios } from './between-scenarios.guard.js';
import { FAULTS, Faults, Injection, type Fault } from './faults.js';
import { Load, LoadState, Plan } from './load.js';

const State = z.object({
  trouble: z.object({ orders: z.string().nullable(), billing: z.string().nullable() }),
  load: LoadState,
  faults: z.array(Injection),
});
export type State = z.output<typeof State>;

@ApiTags('console')
@Controller('console')
export class ConsoleController {
  constructor(
    private readonly system: System,
    private readonly load: Load,
    private readonly faults: Faults,
    private readonly runner: Runner,
  ) {}

  @Get('state')
  @Replies(200, State, "Read the pair's health, the load and the faults")
  async state(): Promise<State> {
    const [orders, billing] = await Promise.all([
      this.system.trouble('orders'),
      this.system.trouble('billing'),
    ]);
    return { trouble: { orders, billing }, load: this.load.state, faults: this.faults.history };
  }

  @Get('reports/:name')
  @Replies(
    200,
    z.array(Report),
    'Read the latest reports of a scenario and its twin, if they have run',
  )
  reports(@Param('name') name: string): Report[] {
    return this.runner.reports.filter((report) => report.name === name || report.twin === name);
  }

  @Post('load')
  @Replies(202, LoadState, 'Start placing orders in the background')
  start(@Body({ schema: Plan }) plan: Plan): LoadState {
    this.load.start(plan);
    return this.load.state;
  }

  @Delete('load')
  @Replies(200, LoadState, 'Stop placing orders')
  stop(): LoadState {
    this.load.stop();
    return this.load.state;
  }

  @Post('faults/:name')
  @UseGuards(BetweenScenarios)
  @Replies(202, Injection, 'Inject a fault, which ends by itself')
  inject(@Param('name', { schema: oneOf(FAULTS) }) name: Fault): Promise<Injection> {
    return this.faults.inject(name);
  }
}
