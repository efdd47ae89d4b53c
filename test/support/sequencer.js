/**
 * Starts the slowest files first, so that no core is idle at the end. On a fresh clone jest knows
 * no times and goes by size, but the file that runs every scenario is the smallest of all.
 */
const { default: TestSequencer } = require('@jest/test-sequencer');

const SLOWEST_FIRST = [/\/kubernetes-[\d.]+\.test\.ts$/, /\/test\/(cluster|browser)\//, /./];

const rankOf = ({ path }) => SLOWEST_FIRST.findIndex((pattern) => pattern.test(path));

module.exports = class Sequencer extends TestSequencer {
  sort(tests) {
    return super.sort(tests).sort((left, right) => rankOf(left) - rankOf(right));
  }
};
