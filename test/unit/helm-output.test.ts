import { errorIn, firstFailureIn } from '../../sandbox/helm-output';

const WARNINGS = [
  'I1226 11:41:04.583897    3534 warnings.go:110] "Warning: release-guard refused: it is held"',
  'W1226 11:41:04.583897    3534 warnings.go:70] release-guard refused: it is held',
  'level=WARN msg="release-guard refused: it is held"',
];

test.each(WARNINGS)("a warning is no part of Helm's error, before it or after: %s", (warning) => {
  const error = 'Error: UPGRADE FAILED: context canceled';
  expect(errorIn(`${warning}\n${error}\n${warning}\n`)).toBe(error);
});

test('an error of several lines is kept whole', () => {
  const error = 'Error: 2 errors occurred:\n\t* admission webhook denied the request\n\t* timeout';
  expect(errorIn(`${error}\n`)).toBe(error);
});

test('the first failure is found in the debug output of an uninstall', () => {
  const failure = 'client.go:490: [debug] Failed to delete "a": timeout';
  expect(firstFailureIn(`[debug] Starting delete\n${failure}\nError: failed\n`)).toBe(failure);
});

test('the delete of an object that the guard kept is not the failure', () => {
  const kept = 'level=DEBUG msg="ignoring delete failure" name=a error="it is held"';
  const failure = 'level=DEBUG msg="uninstall: Failed to delete release" error="timeout"';
  expect(firstFailureIn(`${kept}\n${failure}\n`)).toBe(failure);
});
