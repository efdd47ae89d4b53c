import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { version } from '../../package.json';
import { GuardProcess, untilUnguarded } from '../../sandbox/guard-process';
import { Installation } from '../../sandbox/installation';
import { hasEnded, run, succeeded, until } from '../../sandbox/processes';
import { program } from '../../sandbox/programs';
import { Buildah } from '../support/buildah';
import { describeCluster, describeWith } from '../support/cluster';
import { buildImage, innermostProcess, runPod } from '../support/image';
import { newStage } from '../support/stage';

const SLOW = 400_000;
const NPM_FLAGS = ['--prefer-offline', '--no-audit', '--no-fund'];

const sh = (cwd, command, ...args) => succeeded(run(command, args, { cwd }));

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

  // No base image is pulled: a local stand-in bears its name. See ../support/image.ts.
  describeWith('imageNode', 'buildah')(
    'the Dockerfile, built by buildah on a stand-in for its base',
    () => {
      let buildah;
      let image;
      let installation;

      beforeAll(async () => {
        buildah = new Buildah();
        image = await buildImage(buildah, source);
      }, SLOW);
      afterAll(async () => {
        // A container outlives a buildah that is killed.
        for (const { child } of installation?.running ?? []) {
          process.kill((await innermostProcess(child.pid)).pid, 'SIGKILL');
        }
        await installation?.stop();
        await buildah.remove();
      });

      test('adds only the bundle, which also runs under another user id, as on OpenShift', async () => {
        const inside = async (...command) =>
          (
            await succeeded(buildah.run('run', '--user=1000:0', image.container, '--', ...command))
          ).stdout.trim();
        expect(await inside('sh', '-c', 'echo /app/* /build*')).toBe(
          '/app/release-guard.js /app/release-guard.js.LEGAL.txt /build*',
        );
        expect(await inside(...image.config.Entrypoint, '--version')).toBe(version);
      });

      test("guards a cluster as the chart's Pod, with the image's user, entry point and environment", async () => {
        const { plane } = cluster;
        await untilUnguarded(plane);
        installation = await new Installation(plane).listen();
        // dev has left its CRD and its policy behind.
        await succeeded(installation.apply({}, '--take-ownership', '--force-conflicts'));
        const [replica] = await installation.startReplicas(1, {
          runtime: (pod) => runPod(buildah, image, plane, pod),
        });
        await installation.untilReached();
        const t = await newStage(cluster);
        const shared = await t.adopt();
        await succeeded(t.helm.uninstall('a'));
        expect([await shared(), await t.remaining()]).toEqual(['kept', ['shared']]);

        const server = await innermostProcess(replica.child.pid);
        expect(server).toMatchObject({
          user: '65532:65532',
          command: expect.arrayContaining(image.config.Entrypoint.slice(1)),
          environment: expect.arrayContaining(image.config.Env),
        });

        // A kubelet signals the container's first process.
        process.kill(server.pid, 'SIGTERM');
        await until('the container to end', () => hasEnded(replica.child));
        expect([replica.child.exitCode, replica.stderr]).toEqual([0, '']);
        expect(await t.json('audit', '--verdict=refuse')).toMatchObject([
          { verdict: 'refuse', object: { name: 'shared' } },
        ]);
      });
    },
  );
});
