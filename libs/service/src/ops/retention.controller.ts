import { Get } from '@nestjs/common';
import { Replies } from '../http/replies.js';
import { Checks, Report, report } from '../monitoring/checks.js';
import { OpsController } from './ops-controller.decorator.js';

@OpsController('retention')
export class RetentionController {
  constructor(private readonly checks: Checks) {}

  @Get()
  @Replies(200, Report, 'Compare the clocks that decide how long work is remembered')
  read(): Promise<Report> {
    return report(this.checks.retention);
  }
}
