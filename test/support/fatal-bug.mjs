// Preloaded into billing: writing the ledger entry of one order kills the process, every time.
import pg from 'pg';

const query = Reflect.get(pg.Client.prototype, 'query');
pg.Client.prototype.query = function (statement, ...rest) {
  const { text = statement, values = rest[0] } = statement;
  if (text.includes('ledger_entries') && String(values).includes(process.env.FATAL_ORDER)) {
    process.kill(process.pid, 'SIGKILL');
  }
  return query.call(this, statement, ...rest);
};
