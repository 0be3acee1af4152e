import { messageOf, SECOND } from '@app/service';
import { Injectable } from '@nestjs/common';
import { request } from 'undici';
import { OutboxSettings } from '../outbox.settings.js';
import { Names } from './names.js';

/** Kafka Connect's REST API, for the connector that publishes this service's outbox. */
@Injectable()
export class Connect {
  constructor(
    readonly config: OutboxSettings,
    readonly names: Names,
  ) {}

  get connector(): string {
    return this.names.connector;
  }

  /** Calls a route under the connector. Returns undefined if there is no such connector. */
  async call<Reply>(
    method: 'GET' | 'PUT' | 'POST' | 'DELETE',
    route: string,
    payload?: object,
  ): Promise<Reply | undefined> {
    const url = `${this.config.CONNECT_URL}/connectors/${encodeURIComponent(this.connector)}/${route}`;
    // undici ignores credentials in a URL.
    const { username, password } = new URL(url);
    const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');
    const { statusCode, body } = await request(url, {
      method,
      headers: {
        'content-type': 'application/json',
        authorization: username || password ? `Basic ${login}` : undefined,
      },
      body: payload && JSON.stringify(payload),
      signal: AbortSignal.timeout(15 * SECOND),
    }).catch((error: unknown) => {
      throw new Error(`Kafka Connect does not answer: ${messageOf(error)}`);
    });
    const text = await body.text();
    if (statusCode === 404) return undefined;
    if (statusCode >= 300) throw new Error(`Kafka Connect answered ${statusCode}: ${text}`);
    return text ? (JSON.parse(text) as Reply) : undefined;
  }
}
