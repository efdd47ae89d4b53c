const readFileSync = jest.fn();
jest.doMock('node:fs', () => ({ ...jest.requireActual('node:fs'), readFileSync }));
// An import would be loaded before the line above has run.
const { ArgoCd } = jest.requireActual('../../sandbox/argo-cd');
const { requireLoopbackOnly } = jest.requireActual('../../sandbox/loopback-only');

function pretendInterfaces(...names) {
  const heading = ['Inter-|   Receive  |  Transmit', ' face |bytes packets|bytes packets'];
  const rows = names.map((name) => `${name.padStart(6)}:       0       0       0       0`);
  readFileSync.mockReturnValue([...heading, ...rows, ''].join('\n'));
}

test('a namespace with loopback alone is accepted', () => {
  pretendInterfaces('lo');
  expect(() => requireLoopbackOnly('A server')).not.toThrow();
});

test('Argo CD refuses to start beside any other interface', async () => {
  pretendInterfaces('lo', 'eth0', 'br-0123456789ab');
  // Without a control plane, nothing could start even if the check were broken.
  await expect(ArgoCd.start(undefined)).rejects.toThrow('also has eth0, br-0123456789ab.');
});
