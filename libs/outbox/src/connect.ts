import { DatabaseSettings } from '@app/database';
import { messageOf, SECOND, settings } from '@app/service';
import { Injectable } from '@nestjs/common';
import { request } from 'undici';
import { z } from 'zod';

export class ConnectSettings extends settings({
  /** Without it, the service knows of the connector only through its replication slot. */
  CONNECT_URL: z.url({ protocol: /^https?$/ }).optional(),
  /** Without it, someone else registers the connector and restarts it. */
  CONNECTOR_FILE: z.string().optional(),
}) {}

/** Kafka Connect's REST API, for the connector that publishes this service's outbox. */
@Injectable()
export class Connect {
  readonly database: string;
  readonly connector: string;

  constructor(
    readonly config: ConnectSettings,
    { DATABASE_URL }: DatabaseSettings,
  ) {
    this.database = new URL(DATABASE_URL).pathname.slice(1);
    this.connector = `${this.database}-outbox`;
  }

  /** Calls a route under the connector. Returns undefined if there is no such connector. */
  async call<Reply>(
    method: 'GET' | 'PUT' | 'POST',
    route: string,
    payload?: object,
  ): Promise<Reply | undefined> {
    const url = `${this.config.CONNECT_URL?.replace(/\/$/, '')}/connectors/${this.connector}/${route}`;
    // undici ignores credentials in a URL.
    const { username, password } = new URL(url);
    const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');
    const { statusCode, body } = await request(url, {
      method,
      headers: {
        'content-type': 'application/json',
        authorization: username ? `Basic ${login}` : undefined,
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
