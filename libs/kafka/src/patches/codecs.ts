import kafkajs from 'kafkajs';
import { decompressFrame as decompressLz4 } from 'lz4-napi';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { zstdDecompress } from 'node:zlib';

const require = createRequire(import.meta.url);
const { CompressionCodecs, CompressionTypes } = kafkajs;

// kafkajs reads gzip alone. A batch in any other codec would stop the consumer for good.
CompressionCodecs[CompressionTypes.Snappy] = require('kafkajs-snappy') as () => unknown;
CompressionCodecs[CompressionTypes.LZ4] = () => ({ decompress: decompressLz4 });
CompressionCodecs[CompressionTypes.ZSTD] = () => ({ decompress: promisify(zstdDecompress) });
