// For `npm run dev`. In the mode of a plain build, an unchanged app gives the same bundle and is
// not restarted. A build that fails writes none, so the service keeps running.
module.exports = (defaults) => ({
  mode: 'none',
  cache: true,
  optimization: { ...defaults.optimization, emitOnErrors: false },
});
