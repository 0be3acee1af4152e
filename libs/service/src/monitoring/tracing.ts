import {
  defaultTextMapGetter,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  type Attributes,
} from '@opentelemetry/api';
import { z } from 'zod';
import { httpUrl, positive, settings } from '../config/settings.js';

export { SpanKind };

class TracingSettings extends settings({
  // The exporter reads these two itself. It would replace one that is malformed with its default.
  OTEL_EXPORTER_OTLP_ENDPOINT: httpUrl.optional(),
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: httpUrl.optional(),
  /** The share of new traces that are kept. A trace that has begun elsewhere keeps its decision. */
  OTEL_TRACES_SAMPLER_ARG: z.coerce.number().min(0).max(1).default(1),
  OTEL_BSP_SCHEDULE_DELAY: positive(5000),
}) {}

/**
 * Many operations share one transaction and so one async context. A span's parent is therefore
 * always passed by hand, as the W3C `traceparent` that also travels in headers and rows.
 */
export interface Span {
  readonly traceparent: string | undefined;
  end(attributes?: Attributes, error?: string): void;
}

type StartSpan = (name: string, kind: SpanKind, parent: string | undefined) => Span;

/** Until tracing is on, a span only hands its parent along. */
export let startSpan: StartSpan = (_name, _kind, traceparent) => ({ traceparent, end() {} });

/** A malformed `traceparent` is dropped, as the standard asks. */
export function validTraceparent(header: unknown): string | undefined {
  const valid =
    typeof header === 'string' && /^00-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/.test(header);
  return valid ? header : undefined;
}

/** Loads the SDK only if an OTLP endpoint is set. Returns the function that flushes it. */
export async function startTracing(service: string): Promise<(() => Promise<void>) | undefined> {
  const env = new TracingSettings();
  if (!env.OTEL_EXPORTER_OTLP_ENDPOINT && !env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT) return undefined;
  const { W3CTraceContextPropagator } = await import('@opentelemetry/core');
  const { OTLPTraceExporter } = await import('@opentelemetry/exporter-trace-otlp-http');
  const { detectResources, envDetector, resourceFromAttributes } =
    await import('@opentelemetry/resources');
  const sdk = await import('@opentelemetry/sdk-trace');

  const provider = new sdk.TracerProvider({
    resource: resourceFromAttributes({ 'service.name': service }).merge(
      detectResources({ detectors: [envDetector] }),
    ),
    sampler: new sdk.ParentBasedSampler({
      root: new sdk.TraceIdRatioBasedSampler(env.OTEL_TRACES_SAMPLER_ARG),
    }),
    spanProcessors: [
      new sdk.BatchSpanProcessor({
        exporter: new OTLPTraceExporter(),
        scheduledDelayMillis: env.OTEL_BSP_SCHEDULE_DELAY,
      }),
    ],
  });
  const tracer = provider.getTracer('charge-once');
  const propagator = new W3CTraceContextPropagator();
  startSpan = (name, kind, traceparent) => {
    const parent = propagator.extract(ROOT_CONTEXT, { traceparent }, defaultTextMapGetter);
    const span = tracer.startSpan(name, { kind }, parent);
    const { traceId, spanId, traceFlags } = span.spanContext();
    return {
      traceparent: `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')}`,
      end(attributes = {}, error): void {
        if (error) span.setStatus({ code: SpanStatusCode.ERROR, message: error });
        span.setAttributes(attributes).end();
      },
    };
  };
  return () => provider.shutdown();
}
