import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { GuardProcess } from '../../sandbox/guard-process';
import { run, succeeded } from '../../sandbox/processes';
import { program } from '../../sandbox/programs';
import { describeCluster, describeWith } from '../support/cluster';
import { newStage } from '../support/stage';

const SLOW = 400_000;
const NPM_FLAGS = ['--prefer-offline', '--no-audit', '--no-fund'];

const sh = (cwd, command, ...args) => succeeded(run(command, args, { cwd }));

/** Carries out the Dockerfile with no Docker engine: each stage is a directory in `scratch`. */
class ImageBuild {
  /** The root of the latest stage, and the text of instructions such as USER. */
  image = {};
  stageRoots = {};
  workdir;

  constructor(node, source, scratch) {
    this.node = node;
    this.source = source;
    this.scratch = scratch;
  }

  async followDockerfile() {
    const lines = readFileSync('Dockerfile', 'utf8').split('\n');
    for (const line of lines.filter((text) => /^[A-Z]/.test(text))) {
      const [instruction, ...words] = line.split(' ');
      if (instruction === 'FROM') await this.startStage(words);
      else if (instruction === 'WORKDIR') this.enterDirectory(words[0]);
      else if (instruction === 'RUN') await this.runCommand(words.join(' '));
      else if (instruction === 'COPY') this.copy(words);
      else this.image[instruction] = words.join(' ');
    }
    return this.image;
  }

  async startStage([baseImage, , name = 'image']) {
    const major = /^node:(\d+)/.exec(baseImage)[1];
    expect((await sh('.', this.node, '--version')).stdout).toContain(`v${major}.`);
    const root = mkdtempSync(join(this.scratch, 'stage-'));
    this.stageRoots[name] = root;
    this.image.root = root;
    this.workdir = root;
  }

  enterDirectory(path) {
    this.workdir = join(this.image.root, path);
    mkdirSync(this.workdir);
  }

  async runCommand(command) {
    const env = {
      ...process.env,
      PATH: `${dirname(this.node)}${delimiter}${process.env.PATH}`,
      npm_config_prefer_offline: 'true',
    };
    await succeeded(run('sh', ['-c', command], { cwd: this.workdir, env }));
  }

  copy(words) {
    const inContext = readFileSync('.dockerignore', 'utf8').match(/(?<=^!).*/gm);
    const stage = /^--from=(.*)/.exec(words[0])?.[1];
    const destination = join(this.workdir, words.at(-1));
    for (const path of words.slice(stage ? 1 : 0, -1)) {
      if (!stage) expect(inContext).toContain(path);
      const from = join(stage ? this.stageRoots[stage] : this.source, path);
      const to = statSync(from).isDirectory() ? destination : join(destination, basename(path));
      cpSync(from, to, { recursive: true });
    }
  }
}

describeCluster('the product, built outside the checkout', {}, (cluster) => {
  let scratch;
  let source;

  beforeAll(async () => {
    scratch = mkdtempSync(join(tmpdir(), 'packaging-'));
    source = join(scratch, 'source');
    const { stdout } = await sh(
      '.',
      'git',
      'ls-files',
      '-z',
      '--cached',
      '--others',
      '--exclude-standard',
    );
    for (const file of stdout.split('\0').filter((name) => name && existsSync(name)))
      cpSync(file, join(source, file));
  });
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));
  afterEach(() => cluster.guard?.stop());

  async function expectToGuard(command) {
    cluster.guard = await GuardProcess.dev(cluster.plane, undefined, [], command);
    const t = await newStage(cluster);
    const shared = await t.adopt();
    await succeeded(t.helm.uninstall('a'));
    expect(await shared()).toBe('kept');
  }

  async function install(name, what) {
    const project = join(scratch, name);
    mkdirSync(project);
    await sh(project, 'npm', 'install', '--prefix', project, ...NPM_FLAGS, what);
    return join(project, 'node_modules/.bin');
  }

  test(
    'from npm pack, dev guards a cluster and kubectl finds the plugin',
    async () => {
      await sh('.', 'npm', 'pack', '--pack-destination', scratch);
      const bin = await install(
        'from-tarball',
        join(
          scratch,
          readdirSync(scratch).find((name) => name.endsWith('.tgz')),
        ),
      );
      await expectToGuard([join(bin, 'release-guard')]);
      const env = { ...cluster.plane.environment(), PATH: `${bin}${delimiter}${process.env.PATH}` };
      expect(
        (
          await succeeded(
            run(program('kubectl'), ['release-guard', 'explain', 'cm/kube-root-ca.crt'], { env }),
          )
        ).stdout,
      ).toContain('ConfigMap default/kube-root-ca.crt');
      expect(existsSync(join(bin, '../release-guard/deploy/chart/Chart.yaml'))).toBe(true);
    },
    SLOW,
  );

  test(
    'from a git URL, dev guards a cluster',
    async () => {
      await sh(source, 'git', 'init', '--quiet');
      await sh(source, 'git', 'add', '.');
      await sh(
        source,
        'git',
        '-c',
        'user.name=test',
        '-c',
        'user.email=test@example.com',
        '-c',
        'commit.gpgsign=false',
        'commit',
        '--quiet',
        '-m',
        'Snapshot',
      );
      await expectToGuard([
        join(await install('from-git', `git+file://${source}`), 'release-guard'),
      ]);
    },
    SLOW,
  );

  describeWith('imageNode')('with no Docker engine', () => {
    test(
      "the Dockerfile's steps give a bundle that guards a cluster on the image's Node, with no right to write a file",
      async () => {
        const node = program('imageNode');
        const image = await new ImageBuild(node, source, scratch).followDockerfile();
        expect(readdirSync(image.root, { recursive: true }).sort()).toEqual([
          'app',
          'app/release-guard.js',
          'app/release-guard.js.LEGAL.txt',
        ]);
        expect(image.USER).toMatch(/^[1-9]\d*:[1-9]\d*$/);
        const [, ...entrypoint] = JSON.parse(image.ENTRYPOINT).map((word) =>
          word.startsWith('/') ? join(image.root, word) : word,
        );
        await expectToGuard([node, '--permission', '--allow-fs-read=*', ...entrypoint]);
      },
      SLOW,
    );
  });
});
