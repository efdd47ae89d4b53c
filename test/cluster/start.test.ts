import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { run, until } from '../../sandbox/processes';
import { CONTROL_PLANE_PROGRAMS } from '../../sandbox/programs';
import { describeWith } from '../support/cluster';

let scratch;
beforeEach(() => (scratch = mkdtempSync(join(tmpdir(), 'start-'))));
afterEach(() => rmSync(scratch, { recursive: true }));

const start = (env, ...flags) =>
  run(process.execPath, [...flags, '--import', 'tsx', 'sandbox/start.ts'], {
    env: { ...env, TMPDIR: scratch },
  });
const leftBehind = async () => ({
  processes: (await run('ps', ['-Aww', '-o', 'args'])).stdout
    .split('\n')
    .filter((line) => line.includes(scratch)),
  files: readdirSync(scratch).filter((name) => name.startsWith('release-guard')),
});

test('with no programs and no conda, npm start replays recorded reviews and says so', async () => {
  const { code, stdout } = await start({ PATH: scratch, RELEASE_GUARD_CACHE: scratch });
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /REPLAY[^]*DELETE ConfigMap orders-db -> refused with 404[^]*UPDATE ConfigMap web -> allowed with a patch[^]*DELETE PersistentVolumeClaim uploads -> refused with 404[^]*For the live run: Install micromamba/,
  );
});

describeWith(...CONTROL_PLANE_PROGRAMS, 'helm4')('npm start, live', () => {
  test('shows each harm and then its prevention, and exits', async () => {
    const { code, stdout } = await start(process.env);
    expect([code, stdout.match(/WITHOUT|WITH|LOST|KEPT/g)]).toEqual([
      0,
      ['WITHOUT', 'LOST', 'LOST', 'LOST', 'LOST', 'WITH', 'KEPT', 'KEPT', 'KEPT', 'KEPT'],
    ]);
    expect(await leftBehind()).toEqual({ processes: [], files: [] });
  });

  test('on a terminal it stays up, and Ctrl-C leaves nothing', async () => {
    const started = start(
      process.env,
      '--import',
      'data:text/javascript,process.stdout.isTTY=true',
    );
    let printed = '';
    started.child.stdout.on('data', (text) => (printed += text));
    await until('the KUBECONFIG line', () => printed.includes('export KUBECONFIG='), 90_000);
    expect((await leftBehind()).processes).toHaveLength(4);
    started.child.kill('SIGINT');
    await started;
    await until('the children to go', async () => !(await leftBehind()).processes.length);
    expect(await leftBehind()).toEqual({ processes: [], files: [] });
  });
});
