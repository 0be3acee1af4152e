import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { PLATFORMS, startTestingModule } from '../../../test/support/testing-module.js';
import { AppModule } from './app.module.js';

test.for(PLATFORMS)(
  "billing answers as in production in Nest's testing module on %s, with Kafka down",
  async (platform) => {
    const api = await startTestingModule({ imports: [AppModule] }, platform);
    const statusOf = async (...request) => (await api.send(...request)).status;
    const stranger = { headers: { authorization: undefined } };

    expect(await api.get('/payments')).toEqual({ items: [], nextCursor: null });
    expect(await statusOf('GET', `/payments/${randomUUID()}`)).toBe(404);
    expect(await api.send('GET', '/payments/7')).toMatchObject({
      status: 400,
      body: { errors: [{ field: 'id' }] },
    });
    expect(await statusOf('GET', '/payments', stranger)).toBe(401);
    expect(await statusOf('POST', `/ops/payments/${randomUUID()}/resolve`, stranger)).toBe(401);
    expect(await statusOf('GET', '/health/ready', stranger)).toBe(200);
  },
);
