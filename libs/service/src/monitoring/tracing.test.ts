import { expect, onTestFinished, test, vi } from 'vitest';
import { startTracing } from './tracing.js';

test.for(['OTEL_EXPORTER_OTLP_ENDPOINT', 'OTEL_EXPORTER_OTLP_TRACES_ENDPOINT'])(
  '%s with no scheme is refused by its name',
  async (name) => {
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv(name, '127.0.0.1:4318');
    await expect(startTracing('test')).rejects.toThrow(`${name}: Must start with http://`);
  },
);
