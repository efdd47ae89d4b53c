// This is plain CommonJS, because setup.mjs loads it before npm has installed anything, and jest
// loads it through sandbox/programs.ts.
const { spawnSync } = require('node:child_process');

function causeOf({ error, signal, status }) {
  if (error) return error.message;
  return signal ? `ended by ${signal}` : `exit code ${status}`;
}

function runStep(title, command, args, options = {}) {
  process.stderr.write(`${title} ... `);
  const result = spawnSync(command, args, {
    ...options,
    stdio: ['ignore', 'pipe', 'pipe'],
    encoding: 'utf8',
    // Past the default of 1 MiB, Node would kill an installer for talking too much.
    maxBuffer: Infinity,
  });
  if (result.status === 0) {
    process.stderr.write('done\n');
    return true;
  }
  const streams = [result.stdout, result.stderr].map((text) => text?.trimEnd());
  const lines = [`failed (${causeOf(result)})`, ...streams.filter(Boolean)];
  process.stderr.write(`${lines.join('\n')}\n`);
  return false;
}

module.exports = { runStep };
