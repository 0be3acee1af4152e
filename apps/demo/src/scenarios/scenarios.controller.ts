import { pageOf, Problem, Replies, type Page } from '@app/service';
import { Controller, Get, Param, Post } from '@nestjs/common';
import { ApiParam, ApiTags } from '@nestjs/swagger';
import { CATALOGUE, type Entry } from './catalogue.js';
import { Runner } from './runner.js';
import { About, Report } from './scenario.js';

const NAMES = CATALOGUE.map(({ name }) => name);
const Name = ApiParam({ name: 'name', enum: NAMES });

@ApiTags('scenarios')
@Controller('scenarios')
export class ScenariosController {
  constructor(private readonly runner: Runner) {}

  @Get()
  @Replies(200, pageOf(About), 'List the scenarios, in the order of the tour')
  list(): Page<About> {
    return { items: CATALOGUE.map((each) => About.parse(each)), nextCursor: null };
  }

  @Post(':name')
  @Name
  @Replies(200, Report, 'Run a scenario on the live stack, and report what was observed')
  run(@Param('name') name: string): Promise<Report> {
    return this.runner.run(find(name));
  }

  @Get(':name')
  @Name
  @Replies(200, Report, "Read a scenario's latest report, which grows while it runs")
  latest(@Param('name') name: string): Report {
    const report = this.runner.latest(find(name).name);
    if (!report) throw new Problem(404, 'name: It has not run yet. POST to this address');
    return report;
  }
}

function find(name: string): Entry {
  const scenario = CATALOGUE.find((each) => each.name === name.toLowerCase());
  if (!scenario) throw new Problem(404, `name: No such scenario. Choose from: ${NAMES.join(', ')}`);
  return scenario;
}
