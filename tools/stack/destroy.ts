import { Stack } from './stack.js';

// Run as a process of its own, by one that is exiting and can await nothing more.
await new Stack(process.argv[2]!).destroy();
