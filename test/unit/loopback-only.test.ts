import { readFileSync } from 'node:fs';
import { ArgoCd } from '../../sandbox/argo-cd';
import { requireLoopbackOnly } from '../../sandbox/loopback-only';

jest.mock('node:fs', () => ({ ...jest.requireActual('node:fs'), readFileSync: jest.fn() }));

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
