module.exports = {
  ...require('./jest.config'),
  testMatch: ['<rootDir>/test/full/*.test.ts'],
  // The drills load the machine on purpose, so each file has it to itself.
  maxWorkers: 1,
};
