import { startDesk } from './desk.js';
import { startLoad } from './load.js';
import { startOrder } from './order.js';
import { startScenarios } from './scenarios.js';

startOrder();
startLoad();
startDesk();
await startScenarios();
