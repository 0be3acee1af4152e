import { Controller, Get } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Replies } from '../http/replies.js';
import { Checks, Report, report } from './checks.js';

@ApiTags('ops')
@Controller('ops/retention')
export class RetentionController {
  constructor(private readonly checks: Checks) {}

  @Get()
  @Replies(200, Report, 'Compare the clocks that decide how long work is remembered')
  read(): Promise<Report> {
    return report(this.checks.retention);
  }
}
