import { EventEmitter, once } from 'node:events';
import { readFileSync } from 'node:fs';
import { SourceMap } from 'node:module';
import { pathToFileURL } from 'node:url';

/** Attaches to a Node process through the inspector protocol, as an editor does. */
export async function attach(port) {
  const [target] = (await (await fetch(`http://127.0.0.1:${port}/json`)).json()) as any[];
  const socket = new WebSocket(target.webSocketDebuggerUrl);
  const messages = new EventEmitter();
  socket.addEventListener('message', ({ data }) => {
    const { id, method, params, result } = JSON.parse(data);
    messages.emit(String(id ?? method), params ?? result);
  });
  await once(socket, 'open');

  let lastId = 0;
  const next = async (event) => (await once(messages, event))[0];
  const call = (method, params = {}) => {
    socket.send(JSON.stringify({ id: ++lastId, method, params }));
    return next(String(lastId));
  };
  await call('Debugger.enable');
  return { call, next, detach: () => socket.close() };
}

/** Where a bundle has the first code at or after a line of a source file. Lines count from 0. */
export function locate(bundle, file, line) {
  const map = new SourceMap(JSON.parse(readFileSync(`${bundle}.map`, 'utf8')));
  const lineNumber = readFileSync(bundle, 'utf8')
    .split('\n')
    .findIndex((text, index) => {
      const { originalSource, originalLine } = map.findEntry(index, text.search(/\S/)) as any;
      return originalSource === file && originalLine >= line;
    });
  return { url: pathToFileURL(bundle).href, lineNumber };
}
