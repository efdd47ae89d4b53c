/**
 * Builds the real Dockerfile, and runs the image as a Pod.
 *
 * The tests pull no image. So the base is a stand-in that is tagged with the base image's name: the
 * Node 24 program and its npm, a shell, and the libraries that they load. Whatever is peculiar to
 * the real base image goes untested.
 */
import { cpSync, mkdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { GuardProcess } from '../../sandbox/guard-process';
import { GUARD_NAMESPACE } from '../../sandbox/installation';
import { run, succeeded } from '../../sandbox/processes';
import { program } from '../../sandbox/programs';
import { copyPrograms } from './buildah';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

const outputOf = async (...[command, ...args]) =>
  (await succeeded(run(command, args))).stdout.trim();

async function layOutBase(root, node) {
  await copyPrograms(root, node, '/bin/sh', '/usr/bin/env');
  const npm = realpathSync(join(dirname(node), 'npm'));
  cpSync(join(npm, '../..'), join(root, 'usr/local/lib/npm'), { recursive: true });
  // Only root may write in any of these, so the image's user finds the file system read-only.
  for (const folder of ['usr/local/bin', 'root', 'tmp']) {
    mkdirSync(join(root, folder), { recursive: true });
  }
  symlinkSync('../lib/npm/bin/npm-cli.js', join(root, 'usr/local/bin/npm'));
  if (node !== '/usr/local/bin/node') symlinkSync(node, join(root, 'usr/local/bin/node'));
  // `npm ci` takes its packages from this machine's cache, which files them under their registry.
  const registry = await outputOf('npm', 'config', 'get', 'registry');
  writeFileSync(join(root, 'root/.npmrc'), `registry=${registry}\noffline=true\n`);
}

async function tagStandIn(buildah, dockerfile) {
  const node = program('imageNode');
  const [, major] = /^v(\d+)/.exec(await outputOf(node, '--version'));
  const names = new Set(dockerfile.match(/(?<=^FROM )\S+/gm));
  expect([...names]).toEqual([expect.stringMatching(`^node:${major}\\b`)]);

  await layOutBase(buildah.path('base'), node);
  const container = await buildah.containerOf(buildah.path('base'));
  await buildah.output('config', '--env=PATH=/usr/local/bin:/usr/bin:/bin', container);
  await buildah.output('commit', '--rm', container, `docker.io/library/${[...names][0]}`);
}

/** Returns a container of the image, and the image's settings. */
export async function buildImage(buildah, context) {
  await tagStandIn(buildah, readFileSync(join(context, 'Dockerfile'), 'utf8'));
  const cache = await outputOf('npm', 'config', 'get', 'cache');
  const flags = ['--pull-never', `--volume=${cache}:/root/.npm`, '--tag=release-guard'];
  await buildah.output('build', ...flags, context);
  const container = await buildah.output('from', '--pull-never', 'localhost/release-guard');
  const { config } = JSON.parse(await buildah.output('inspect', container)).OCIv1;
  return { container, config };
}

/** It has no kubeconfig, and finds the API server as any Pod does. */
export function runPod(buildah, { container, config }, plane, pod) {
  const account = buildah.path('service-account');
  mkdirSync(account, { recursive: true });
  const files = { token: pod.token, 'ca.crt': plane.authority.cert, namespace: GUARD_NAMESPACE };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(account, name), text);

  const { hostname, port } = new URL(plane.url);
  const env = { ...pod.env, KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
  const mounts = [...pod.mounts, [SERVICE_ACCOUNT, account]];
  // `buildah run` takes the user and the environment from the image, but not the entry point.
  return new GuardProcess(pod.args, buildah.env, [
    ...buildah.command,
    'run',
    ...Object.entries(env).map(([name, value]) => `--env=${name}=${value}`),
    ...mounts.map(([path, folder]) => `--volume=${folder}:${path}:ro`),
    container,
    '--',
    ...config.Entrypoint,
  ]);
}

/** What Linux says of the container's process, which is the last in a chain from buildah's. */
export async function innermostProcess(pid) {
  const { stdout } = await run('ps', ['-o', 'pid=', '--ppid', String(pid)]);
  if (stdout.trim()) return innermostProcess(parseInt(stdout));
  const read = (file) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
  const idOf = (field) => new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(read('status'))[1];
  return {
    pid,
    user: `${idOf('Uid')}:${idOf('Gid')}`,
    command: read('cmdline').split('\0'),
    environment: read('environ').split('\0'),
  };
}
