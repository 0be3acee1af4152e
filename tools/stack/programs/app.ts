import { answers, type Program } from './program.js';

export const app: Program = {
  async prepare({ service: { command, environment, working_dir: cwd } }) {
    return { argv: [process.execPath, ...command.slice(1)], environment, cwd };
  },
  isReady: ({ port }) => answers(port, '/health/ready'),
};
