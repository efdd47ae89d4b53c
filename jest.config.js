module.exports = {
  testMatch: ['<rootDir>/test/{unit,cluster,browser}/**/*.test.ts'],
  transform: { '\\.(ts|yaml|css|js)$': '<rootDir>/test/support/transform.js' },
  // These packages are ES modules, which jest cannot require as they are.
  transformIgnorePatterns: [
    '/node_modules/(?!p-queue|p-timeout|matcher|@exodus/bytes|@kubernetes/client-node/dist/util)',
  ],
  moduleFileExtensions: ['ts', 'js', 'json', 'yaml', 'css'],
  globalSetup: '<rootDir>/test/support/global-setup.ts',
  runner: '<rootDir>/test/support/runner.js',
  testSequencer: '<rootDir>/test/support/sequencer.js',
  // The package is an ES module, which jest cannot require. The global setup bundles it.
  moduleNameMapper: {
    '^@kubernetes/client-node/dist/config\\.js$':
      '<rootDir>/node_modules/.cache/release-guard/kube-config.js',
  },
  // A file that waits leaves its core to the other. A third would starve a small machine.
  maxWorkers: 2,
  maxConcurrency: 3,
  testTimeout: 120_000,

  // `npm run test:unit` turns coverage on. A file that no test imports counts too.
  collectCoverageFrom: ['src/**/*.ts', '!src/**/*.d.ts'],
  // This provider counts lines with a statement. V8's would count comments and types as covered.
  coverageProvider: 'babel',
  coverageReporters: ['text-summary', 'html'],
  coverageThreshold: { global: { lines: 85 } },
};
