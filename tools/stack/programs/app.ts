import { answers, type Program } from './program.js';

export const app: Program = {
  async prepare({ service: { command, environment } }) {
    return { argv: [process.execPath, ...command.slice(1)], environment };
  },
  isReady: ({ port }) => answers(port, '/health/ready'),
};
