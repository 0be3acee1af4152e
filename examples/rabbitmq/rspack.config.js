import { fileURLToPath } from 'node:url';

// Built into this folder, from where Node finds both this example's packages and the repository's.
export default (defaults) => ({
  ...defaults,
  output: {
    ...defaults.output,
    path: fileURLToPath(new URL('dist', import.meta.url)),
    filename: 'main.js',
  },
  externals: [
    { 'amqp-connection-manager': 'module amqp-connection-manager' },
    ...defaults.externals,
  ],
});
