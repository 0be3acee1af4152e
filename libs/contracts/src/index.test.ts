import { execa } from 'execa';
import { expect, test } from 'vitest';

/** Node's hook for resolving an import. It refuses the frameworks. */
const hook = `export function resolve(name, context, next) {
  if (/^(@nestjs|@fastify|fastify|typeorm|kafkajs)\\b/.test(name)) throw new Error('It loads ' + name);
  return next(name, context);
}`;

function load(name) {
  const script = `
    import { register } from 'node:module';
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    await import('${name}');`;
  return execa(process.execPath, ['--import=tsx', '--input-type=module'], { input: script });
}

test('the event contracts load without Nest or Fastify', async () => {
  await Promise.all([
    load('@app/contracts'),
    expect(load('@app/service')).rejects.toThrow('Error: It loads'),
  ]);
}, 30_000);
