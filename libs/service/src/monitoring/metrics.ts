import { Controller, Get, Header } from '@nestjs/common';
import { ApiProduces, ApiResponse, ApiTags } from '@nestjs/swagger';
import { Gauge, register } from 'prom-client';
import { Public } from '../http/tokens.js';
import { within } from '../runtime/time.js';

type Sample = { value: number } & Record<string, string | number>;

/**
 * A gauge that is read at each scrape. If its source is down it has no samples: a stale value
 * would hide the outage, and an error would take the other metrics with it.
 */
export function liveGauge(
  name: string,
  help: string,
  labelNames: string[],
  read: () => Promise<Sample[]>,
): void {
  register.removeSingleMetric(name);
  const gauge: Gauge = new Gauge({
    name,
    help,
    labelNames,
    async collect(): Promise<void> {
      const samples = await within(2000, read()).catch(() => []);
      gauge.reset();
      gauge.remove({});
      for (const { value, ...labels } of samples) gauge.set(labels, value);
    },
  });
}

@ApiTags('health')
@Public()
@Controller('metrics')
export class MetricsController {
  @Get()
  @Header('content-type', register.contentType)
  @ApiProduces('text/plain')
  @ApiResponse({ status: 200, description: 'Prometheus metrics', type: String })
  scrape(): Promise<string> {
    return register.metrics();
  }
}
