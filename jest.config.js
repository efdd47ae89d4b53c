module.exports = {
  testMatch: ['<rootDir>/test/**/*.test.ts'],
  transform: { '\\.(ts|yaml|css|browser\\.js)$': '<rootDir>/test/support/transform.js' },
  moduleFileExtensions: ['ts', 'js', 'json', 'yaml', 'css'],
  globalSetup: '<rootDir>/test/support/global-setup.ts',
  // Each cluster file runs a control plane of its own; two at once starve a small machine.
  maxWorkers: 1,
  maxConcurrency: 3,
  testTimeout: 120_000,
};
