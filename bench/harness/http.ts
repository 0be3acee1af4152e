import { connect, type Socket } from 'node:net';
import { LOOPBACK } from '../../tools/stack/localise.js';

const TIMEOUT_MS = 60_000;
const CONNECTS_AT_ONCE = 250;
const buffer = Buffer.alloc(64 * 1024);

export interface Reply {
  status: number;
  /** Head and body, unparsed. */
  text: string;
}

interface Request {
  text: string;
  resolve: (reply: Reply) => void;
  reject: (error: Error) => void;
}

interface Connection {
  socket: Socket;
  request?: Request | undefined;
}

/**
 * The least of HTTP/1.1 that will do: keep-alive, one request at a time on a connection, and
 * replies with a length. The load shares its cores with what it measures, so it must be cheap.
 */
export class Client {
  private readonly all = new Set<Connection>();
  private idle: Connection[] = [];
  private readonly waiting: Request[] = [];

  constructor(
    private readonly port: number,
    private readonly token: string,
    readonly connections: number,
  ) {}

  /** @param body JSON in ASCII. */
  post(path: string, key: string, body: string): Promise<Reply> {
    const text =
      `POST ${path} HTTP/1.1\r\nhost: ${LOOPBACK}\r\nauthorization: Bearer ${this.token}\r\n` +
      `idempotency-key: ${key}\r\ncontent-type: application/json\r\n` +
      `content-length: ${body.length}\r\n\r\n${body}`;
    return new Promise((resolve, reject) => {
      this.waiting.push({ text, resolve, reject });
      this.dispatch();
    });
  }

  /** Opens every connection, a few at a time: thousands at once would overflow the listen queue. */
  async connectAll(): Promise<void> {
    const ready: Connection[] = [];
    while (ready.length < this.connections) {
      const length = Math.min(CONNECTS_AT_ONCE, this.connections - ready.length);
      await Promise.all(Array.from({ length }, () => this.post('/nowhere', 'none', '{}')));
      ready.push(...this.idle.splice(0));
    }
    this.idle = ready;
  }

  close(): void {
    this.waiting.length = 0;
    for (const { socket } of this.all) socket.destroy();
  }

  private dispatch(): void {
    if (this.waiting.length === 0) return;
    const connection = this.idle.pop() ?? (this.all.size < this.connections && this.open());
    if (!connection) return;
    connection.request = this.waiting.shift()!;
    connection.socket.write(connection.request.text, 'latin1');
  }

  private open(): Connection {
    let text = '';
    const callback = (length: number): boolean => {
      text += buffer.toString('latin1', 0, length);
      const head = text.indexOf('\r\n\r\n');
      if (head < 0 || text.length < head + 4 + Number(/content-length: (\d+)/i.exec(text)?.[1]))
        return true;
      connection.request?.resolve({ status: Number(text.slice(9, 12)), text });
      [text, connection.request] = ['', undefined];
      this.idle.push(connection);
      this.dispatch();
      return true;
    };
    const onread = { buffer, callback };
    const socket = connect({ host: LOOPBACK, port: this.port, noDelay: true, onread });
    const connection: Connection = { socket };
    socket.setTimeout(TIMEOUT_MS, () => socket.destroy(new Error('POST got no reply')));
    socket.on('error', (error) => connection.request?.reject(error));
    socket.on('close', () => {
      connection.request?.reject(new Error('The service closed a connection'));
      this.all.delete(connection);
      this.idle = this.idle.filter((each) => each !== connection);
      this.dispatch();
    });
    this.all.add(connection);
    return connection;
  }
}
