// Loaded into the guard before its own code. Each SIGUSR2 prints the longest stall since the last.
const { writeSync } = require('node:fs');
const { monitorEventLoopDelay } = require('node:perf_hooks');

const delays = monitorEventLoopDelay({ resolution: 1 });
delays.enable();
process.on('SIGUSR2', () => {
  writeSync(1, `${JSON.stringify({ longestStall: delays.max / 1e6 })}\n`);
  delays.reset();
});
