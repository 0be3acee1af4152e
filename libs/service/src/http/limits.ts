import type { FastifyInstance, FastifyReply } from 'fastify';
import type { Socket } from 'node:net';
import { SECOND } from '../runtime/time.js';
import { TryLater } from '../runtime/try-later.js';
import { sendProblem } from './problem.js';

export const LIMITS = {
  connections: 8000,
  /** Of all request bodies, each from its first byte until its reply. */
  bufferedBytes: 32 * 1024 * 1024,
  /** For each route, so that one which is stuck leaves the others, and health, answering. */
  requestsInProgress: 2000,
};

/** What Node spends on a chunk besides its bytes. A body may come one byte at a time. */
const CHUNK_OVERHEAD = 200;

// Made once: under overload, a stack trace for each refusal would cost more than the work.
const TOO_MANY_REQUESTS = new TryLater('Too much work is waiting. Try again');
const TOO_MANY_BYTES = new TryLater('Too many request bodies are arriving at once. Try again');

interface Route {
  inProgress: number;
  /** In the last second. */
  refused: number;
}

/** What one request holds. */
interface Share {
  bytes: number;
  route?: Route;
}

/**
 * Bounds what clients can make a service hold. The limits on connections and bytes drop whoever
 * has stalled for longest, and not the newcomer, so that stalled clients cannot lock others out.
 */
export class Limiter {
  /** With their requests that have no reply yet. A client that pipelines has several. */
  private readonly connections = new Map<Socket, Map<FastifyReply, Share>>();
  /** The connections on which no work is being done, oldest first. */
  private readonly waiting = new Set<Socket>();
  /** The requests whose body is still arriving, oldest first. */
  private readonly uploads = new Set<FastifyReply>();
  private readonly routes = new Map<string, Route>();
  private bytes = 0;

  constructor(private readonly limits: typeof LIMITS) {}

  guard(server: FastifyInstance): void {
    server.server.on('connection', (socket: Socket) => this.accept(socket));
    server.addHook('preParsing', (_request, reply, _payload, next) => {
      this.watch(reply);
      next();
    });
    server.addHook('preValidation', (_request, reply, next) => {
      this.uploads.delete(reply);
      const route = this.routeOf(reply);
      if (this.isFull(route)) return this.refuse(reply, route);
      this.admit(reply, route);
      next();
    });
  }

  private accept(socket: Socket): void {
    this.connections.set(socket, new Map());
    this.waiting.add(socket.on('close', () => this.forget(socket)));
    if (this.connections.size <= this.limits.connections) return;
    const [oldest] = this.waiting;
    this.forget(oldest!.destroy());
  }

  /** Node never closes a reply that was queued behind another, so the connection ends them all. */
  private forget(socket: Socket): void {
    for (const reply of this.connections.get(socket)?.keys() ?? []) this.release(reply);
    this.connections.delete(socket);
    this.waiting.delete(socket);
  }

  private watch(reply: FastifyReply): void {
    const { raw, socket } = reply.request;
    this.connections.get(socket)?.set(reply, { bytes: 0 });
    reply.raw.on('close', () => this.release(reply));
    // Unlike `on`, this does not start the flow before the body's parser is listening.
    raw.prependListener('data', (chunk: Buffer) => this.count(reply, chunk.length));
  }

  private count(reply: FastifyReply, length: number): void {
    const share = this.shareOf(reply);
    if (!share || share.route) return; // A route that streams its body buffers none of it here.
    share.bytes += length + CHUNK_OVERHEAD;
    this.bytes += length + CHUNK_OVERHEAD;
    this.uploads.add(reply);
    for (const oldest of this.uploads) {
      if (this.bytes <= this.limits.bufferedBytes) return;
      this.release(oldest);
      oldest.request.raw.pause(); // Its refusal may have to wait behind another reply.
      if (!oldest.sent) sendProblem(oldest.header('connection', 'close'), TOO_MANY_BYTES);
    }
  }

  private routeOf({ request }: FastifyReply): Route {
    const name = `${request.method} ${request.routeOptions.url}`;
    return this.routes.getOrInsert(name, { inProgress: 0, refused: 0 });
  }

  /**
   * A long queue absorbs a burst, but in a lasting overload it only costs memory. So the requests
   * that were just refused count too, until a quarter of the limit is left.
   */
  private isFull({ inProgress, refused }: Route): boolean {
    const limit = this.limits.requestsInProgress;
    return inProgress >= Math.max(limit - refused, limit / 4);
  }

  private admit(reply: FastifyReply, route: Route): void {
    const share = this.shareOf(reply);
    if (!share) return; // Its connection has closed.
    share.route = route;
    route.inProgress++;
    this.waiting.delete(reply.request.socket);
  }

  /** Enforces `Retry-After`: until then, the connection's next request waits in the kernel. */
  private refuse(reply: FastifyReply, route: Route): void {
    const { socket } = reply.request;
    reply.raw.on('close', () => {
      route.refused++;
      socket.pause();
      setTimeout(() => {
        route.refused--;
        socket.resume();
      }, SECOND).unref();
    });
    sendProblem(reply, TOO_MANY_REQUESTS);
  }

  private release(reply: FastifyReply): void {
    const { socket } = reply.request;
    const share = this.shareOf(reply);
    if (!share) return;
    this.bytes -= share.bytes;
    if (share.route) share.route.inProgress--;
    this.uploads.delete(reply);
    this.connections.get(socket)!.delete(reply);
    this.waiting.add(socket);
  }

  private shareOf(reply: FastifyReply): Share | undefined {
    return this.connections.get(reply.request.socket)?.get(reply);
  }
}
