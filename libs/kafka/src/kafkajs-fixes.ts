import { decompress as decompressZstd } from 'fzstd';
import kafkajs from 'kafkajs';
import { decompressFrame as decompressLz4 } from 'lz4-napi';
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
const { CompressionCodecs, CompressionTypes } = kafkajs;

// kafkajs reads gzip alone. A batch in any other codec would stop the consumer for good.
CompressionCodecs[CompressionTypes.Snappy] = require('kafkajs-snappy') as () => unknown;
CompressionCodecs[CompressionTypes.LZ4] = () => ({ decompress: decompressLz4 });
CompressionCodecs[CompressionTypes.ZSTD] = () => ({
  decompress: (bytes: Buffer): Buffer => Buffer.from(decompressZstd(bytes)),
});

interface RequestQueue {
  pending: unknown[];
  scheduleCheckPendingRequests: (this: RequestQueue) => void;
}

// With nothing pending, each connection would re-arm a timer some 800 times a second, for ever.
const queue = (require('kafkajs/src/network/requestQueue') as { prototype: RequestQueue })
  .prototype;
const schedule = queue.scheduleCheckPendingRequests;
queue.scheduleCheckPendingRequests = function (): void {
  if (this.pending.length > 0) schedule.call(this);
};
