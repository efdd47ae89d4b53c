/** What a user sees while `npm start` sets itself up. Shell scripts stand in for the installers. */
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { run } from '../../sandbox/processes';
import { onPath } from '../../sandbox/programs';

let scratch;
const inScratch = (path) => join(scratch, path);

function write(path, text) {
  fs.mkdirSync(dirname(inScratch(path)), { recursive: true });
  fs.writeFileSync(inScratch(path), text, { mode: 0o755 });
}

const fake = (name, script) => write(`bin/${name}`, `#!/bin/sh\n${script}\n`);
const CHATTER = 'echo Resolving; echo "a warning" >&2';
const FAILURE = 'echo Resolving; echo "no route to the mirror" >&2; exit 7';
const SHOWN_FAILURE = 'failed (exit code 7)\nResolving\nno route to the mirror\n';

beforeEach(() => {
  scratch = fs.mkdtempSync(join(tmpdir(), 'setup-'));
  // PATH has nothing else, so that no real installer can run.
  fs.mkdirSync(inScratch('bin'));
  for (const tool of ['sh', 'mkdir', 'rm', 'ln']) {
    fs.symlinkSync(onPath(tool)[0], inScratch(`bin/${tool}`));
  }
});
afterEach(() => fs.rmSync(scratch, { recursive: true }));

describe('the programs', () => {
  /** The fourth argument of `micromamba create` is the prefix. */
  const INSTALL = `mkdir -p "$4/bin"
    for name in etcd kube-apiserver kube-controller-manager; do ln -s /bin/sh "$4/bin/$name"; done`;
  const progress = (name) => `Installing ${name} from conda-forge into ${inScratch('cache')} ... `;

  async function find(...names) {
    const script = `const { findProgram } = require('./sandbox/programs.ts');
      console.log(JSON.stringify(${JSON.stringify(names)}.map((name) => !!findProgram(name))))`;
    const env = { PATH: inScratch('bin'), RELEASE_GUARD_CACHE: inScratch('cache') };
    const args = ['--require', 'tsx/cjs', '--eval', script];
    const { stdout, stderr } = await run(process.execPath, args, { env });
    return { found: JSON.parse(stdout), shown: stderr };
  }

  test('each package gets one line, however much its installer says, and none once it is cached', async () => {
    const twoMegabytes = 'printf "%2000000s"';
    fake('micromamba', `${CHATTER}; ${twoMegabytes}; ${INSTALL}`);
    expect(await find('etcd', 'apiServer', 'controllerManager')).toEqual({
      found: [true, true, true],
      shown: `${progress('etcd')}done\n${progress('kubernetes-server=1.34')}done\n`,
    });
    expect(await find('etcd')).toEqual({ found: [true], shown: '' });
  });

  test('a failed install shows its output once, and what it left does not pass for the program', async () => {
    fake('micromamba', `${INSTALL}; ${FAILURE}`);
    expect(await find('apiServer', 'controllerManager')).toEqual({
      found: [false, false],
      shown: progress('kubernetes-server=1.34') + SHOWN_FAILURE,
    });
    fake('micromamba', INSTALL);
    expect(await find('apiServer')).toEqual({
      found: [true],
      shown: `${progress('kubernetes-server=1.34')}done\n`,
    });
  });

  test("Debian's package is as quiet, and as loud when it fails", async () => {
    const title = `Unpacking Debian's prometheus into ${inScratch('cache')} ... `;
    fake('dpkg-deb', CHATTER);
    fake('apt-get', FAILURE);
    expect(await find('promtool')).toEqual({ found: [false], shown: title + SHOWN_FAILURE });
    fake('apt-get', `${CHATTER}; : > prometheus.deb`);
    expect(await find('promtool')).toEqual({ found: [true], shown: `${title}done\n` });
  });
});

describe('the dependencies and the build', () => {
  beforeEach(() => {
    fs.cpSync('scripts', inScratch('scripts'), { recursive: true });
    write('package-lock.json', '{}');
    write('src/main.ts', 'console.log(1);');
    const esbuild = resolve('node_modules/esbuild');
    const install = `mkdir -p node_modules/jest; ln -s '${esbuild}' node_modules/esbuild
      : > node_modules/.package-lock.json`;
    fake('npm', `${CHATTER}; ${install}`);
  });

  async function setUp() {
    const options = { cwd: scratch, env: { PATH: inScratch('bin') } };
    const { code, output } = await run(process.execPath, ['scripts/setup.mjs'], options);
    return { code, output };
  }

  test('each gets one line, and npm does not run a second time', async () => {
    const built = 'Building release-guard ... done\n';
    expect(await setUp()).toEqual({
      code: 0,
      output: `Installing dependencies ... done\n${built}`,
    });
    expect(fs.existsSync(inScratch('dist/release-guard.js'))).toBe(true);
    expect(await setUp()).toEqual({ code: 0, output: built });
  });

  test('a failure of npm is shown, and nothing is built', async () => {
    fake('npm', FAILURE);
    const output = `Installing dependencies ... ${SHOWN_FAILURE}`;
    expect(await setUp()).toEqual({ code: 1, output });
  });

  test('a missing npm is named', async () => {
    fs.rmSync(inScratch('bin/npm'));
    const output = expect.stringMatching(/^Installing dependencies \.\.\. failed \(.*npm ENOENT\)/);
    expect(await setUp()).toEqual({ code: 1, output });
  });

  test('a failed build shows the place in the source, and no stack trace', async () => {
    write('src/main.ts', 'const = 1;');
    const { code, output } = await setUp();
    expect(code).toBe(1);
    expect(output).toMatch(/Building release-guard \.\.\. failed[^]*src\/main\.ts:1:6/);
    expect(output).not.toMatch(/^\s+at /m);
  });
});
