// A TCP relay that holds what a client sends for a millisecond. Replies pass at once: a client
// cannot tell on which leg its round trip was spent, and one queue costs half as much as two.
import { connect, createServer, type Socket } from 'node:net';

const DELAY_MS = 1;
/** No socket is read during a nap, so this bounds how late the relay notices a chunk. */
const NAP_MS = 0.25;

const [host, port, upstreamPort] = process.argv.slice(2) as [string, string, string];
const buffer = Buffer.alloc(64 * 1024);
const neverNotified = new Int32Array(new SharedArrayBuffer(4));

/** All wait equally long, so the first is always the next that is due. No chunk means the end. */
const held: { due: number; to: Socket; chunk: Buffer | undefined }[] = [];
/** For how long the sockets went unread before this turn of the event loop. */
let nappedMs = 0;

function hold(to: Socket, chunk?: Buffer): void {
  // On average, it has waited for half a nap already, and its reply will wait for another half.
  const due = performance.now() + DELAY_MS - nappedMs;
  if (held.push({ due, to, chunk }) === 1) setImmediate(release);
}

/** Node's timers have steps of 1 ms, and spinning would take a core. `Atomics.wait` does neither. */
function release(): void {
  nappedMs = Math.max(0, Math.min(NAP_MS, held[0]!.due - performance.now()));
  Atomics.wait(neverNotified, 0, 0, nappedMs);
  while (held[0] && held[0].due <= performance.now()) {
    const { to, chunk } = held.shift()!;
    if (chunk) to.write(chunk);
    else to.end();
  }
  if (held.length > 0) setImmediate(release);
  else nappedMs = 0;
}

createServer({ noDelay: true }, (client) => {
  const callback = (length: number): boolean => {
    client.write(Buffer.from(buffer.subarray(0, length)));
    return true;
  };
  const onread = { buffer, callback };
  const server = connect({ host, port: Number(upstreamPort), noDelay: true, onread });
  client.on('data', (chunk: Buffer) => hold(server, chunk)).on('close', () => hold(server));
  server.on('close', () => client.end());
  for (const socket of [client, server]) socket.on('error', () => {}); // 'close' follows.
}).listen(Number(port), host);
