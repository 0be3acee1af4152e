import { whyInsisting } from '@app/database';
import { Deliveries, Receiver, type Header, type Message } from '@app/inbox';
import { Checks, crashPoint, messageOf, SECOND, settings, wholeUrl } from '@app/service';
import { Injectable } from '@nestjs/common';
import { ServerRMQ } from '@nestjs/microservices';
import { connect } from 'amqp-connection-manager';
import type { Channel, ConsumeMessage } from 'amqplib';
import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';

export class RabbitSettings extends settings({
  RABBITMQ_URL: wholeUrl('amqp', 'amqps'),
  RABBITMQ_QUEUE: z.string().default('orders.events'),
}) {}

/** Nest's RabbitMQ transport, feeding `@Inbox` handlers. It acknowledges only durable work. */
@Injectable()
export class RabbitTransport extends ServerRMQ {
  constructor(
    private readonly config: RabbitSettings,
    private readonly receiver: Receiver,
    private readonly deliveries: Deliveries,
    checks: Checks,
  ) {
    super({
      queue: config.RABBITMQ_QUEUE,
      noAck: false, // By default, Nest has a message acknowledged as it is sent.
      prefetchCount: 1,
      queueOptions: {
        durable: true,
        arguments: {
          'x-queue-type': 'quorum',
          'x-single-active-consumer': true, // As a partition has one owner.
          'x-delivery-limit': -1, // By default, an outage of 20 deliveries would drop a message.
        },
      },
    });
    let state = 'connecting';
    this.status.subscribe((status) => (state = status));
    checks.pipeline.set('rabbitmq', async () => {
      if (state === 'connecting' || state === 'disconnected') throw new Error(`It is ${state}`);
      const cause = whyInsisting();
      if (cause) throw new Error(`A message is waiting: ${cause}`);
    });
  }

  override start(callback?: (error?: unknown) => void): Promise<void> {
    this.receiver.bind(this.getHandlers());
    return super.start(callback);
  }

  /** Nest would look for the client among the repository's packages, and not this example's. */
  override async createClient<Client>(): Promise<Client> {
    return connect(this.config.RABBITMQ_URL, { reconnectTimeInSeconds: 1 }) as Client;
  }

  override async handleMessage(delivery: ConsumeMessage, channel: Channel): Promise<void> {
    // Null says that the broker has cancelled the consumer. Nest then subscribes again.
    if (!delivery) return super.handleMessage(delivery, channel);
    try {
      await this.deliveries.deliver(this.queue, [toMessage(this.queue, delivery)]);
    } catch (error) {
      this.logger.warn(`${this.queue} is waiting: ${messageOf(error)}`);
      await sleep(SECOND);
      return channel.nack(delivery);
    }
    crashPoint('before-offset-commit', () => delivery.content.toString());
    channel.ack(delivery);
  }
}

/** The same on each delivery, so that a message is parked once: it omits the broker's `x-` headers. */
function toMessage(queue: string, { content, properties }: ConsumeMessage): Message {
  const headers = Object.entries(properties.headers ?? {})
    .filter(([name]) => !name.startsWith('x-'))
    .map(([name, value]): Header => [name, toBytes(value)]);
  // A queue has no offsets.
  const occurrence = { queue, sha256: hash('sha256', content) };
  return { occurrence, key: null, value: content, headers };
}

function toBytes(value: unknown): Buffer | null {
  if (value === null || Buffer.isBuffer(value)) return value;
  return Buffer.from(typeof value === 'string' ? value : JSON.stringify(value));
}
