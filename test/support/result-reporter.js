const { writeFileSync } = require('node:fs');

/** Hands the result of one file back to runner.js, which started this jest. */
module.exports = class ResultReporter {
  onTestResult(_test, result) {
    writeFileSync(process.env.NAMESPACE_RESULT_FILE, JSON.stringify(result));
  }
};
