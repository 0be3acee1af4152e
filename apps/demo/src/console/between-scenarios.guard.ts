import { Problem } from '@app/service';
import { Injectable, type CanActivate } from '@nestjs/common';
import { Runner } from '../scenarios/runner.js';

/** For a route that could change a scenario's outcome. */
@Injectable()
export class BetweenScenarios implements CanActivate {
  constructor(private readonly runner: Runner) {}

  canActivate(): boolean {
    const [running] = this.runner.reports.filter(({ verdict }) => verdict === null);
    if (!running) return true;
    throw new Problem(
      409,
      `“${running.title}” is running, and this could spoil it. Wait for its verdict`,
    );
  }
}
