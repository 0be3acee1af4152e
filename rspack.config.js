// `nest build` keeps Nest's defaults. `nest start` looks for its bundle in dist/apps/NAME/src, so
// it gets one of its own there, and leaves alone the bundle that the stack runs.
const forNestStart = ({ output, optimization }) => ({
  mode: 'none',
  optimization: { ...optimization, emitOnErrors: false },
  output: {
    ...output,
    filename: output.filename.replace(/[^/]+$/, 'src/$&'),
    // Real paths in the source map, so that a debugger needs no mapping.
    devtoolModuleFilenameTemplate: '[absolute-resource-path]',
  },
});

export default process.argv[2] === 'start' ? forNestStart : {};
