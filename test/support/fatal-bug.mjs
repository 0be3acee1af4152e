// Preloaded into billing: writing the ledger entry of one order kills the process, every time.
import pg from 'pg';

const query = Reflect.get(pg.Client.prototype, 'query');
pg.Client.prototype.query = function (text, values, ...rest) {
  if (String(values).includes(process.env.FATAL_ORDER) && text.includes('ledger_entries')) {
    process.kill(process.pid, 'SIGKILL');
  }
  return query.call(this, text, values, ...rest);
};
