import {
  defaultTextMapGetter,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  type Attributes,
} from '@opentelemetry/api';
import { httpUrl, settings } from '../config/settings.js';

export { SpanKind };

/** The SDK reads these itself. It would replace one that is malformed with its default. */
class TracingSettings extends settings({
  OTEL_EXPORTER_OTLP_ENDPOINT: httpUrl.optional(),
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: httpUrl.optional(),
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
  const { BasicTracerProvider, BatchSpanProcessor } = await import('@opentelemetry/sdk-trace-base');

  const provider = new BasicTracerProvider({
    resource: resourceFromAttributes({ 'service.name': service }).merge(
      detectResources({ detectors: [envDetector] }),
    ),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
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
