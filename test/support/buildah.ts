/** buildah with no daemon and no registry. All that it stores is in a temporary folder. */
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { run, succeeded } from '../../sandbox/processes';
import { program } from '../../sandbox/programs';

export class Buildah {
  readonly folder = mkdtempSync(join(tmpdir(), 'release-guard-buildah-'));

  readonly command = [
    program('buildah'),
    '--storage-driver=vfs',
    `--root=${this.path('storage')}`,
    `--runroot=${this.path('state')}`,
  ];

  /** The variable stands for `--isolation chroot`, which only some of the commands take. */
  readonly env = {
    PATH: process.env.PATH,
    HOME: this.folder,
    TMPDIR: this.folder,
    BUILDAH_ISOLATION: 'chroot',
  };

  path(name) {
    return join(this.folder, name);
  }

  run(...args) {
    const [executable, ...leading] = this.command;
    return run(executable, [...leading, ...args], { env: this.env });
  }

  async output(...args) {
    return (await succeeded(this.run(...args))).stdout.trim();
  }

  /** A container that holds the files of this folder, and nothing else. */
  async containerOf(root) {
    const container = await this.output('from', 'scratch');
    await this.output('copy', container, root, '/');
    return container;
  }

  /** Without root, only buildah itself may remove the files of other users. */
  async remove() {
    await this.run('rm', '--all');
    await this.run('rmi', '--all', '--force');
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** Copies programs, with the libraries that they load, to the same paths in `root`. */
export async function copyPrograms(root, ...paths) {
  const { stdout } = await succeeded(run('ldd', paths));
  const libraries = stdout.match(/\/\S+(?= \(0x)/g) ?? [];
  for (const path of new Set([...paths, ...libraries])) {
    cpSync(path, join(root, path), { dereference: true });
  }
  mkdirSync(join(root, 'etc'), { recursive: true });
  writeFileSync(join(root, 'etc/passwd'), 'root:x:0:0::/root:/bin/sh\n');
}

/** Undefined if buildah can run a container here as another user than root. */
export async function whyNoContainers() {
  const buildah = new Buildah();
  try {
    await copyPrograms(buildah.path('root'), '/bin/sh');
    const container = await buildah.containerOf(buildah.path('root'));
    await buildah.output('run', '--user=65532:65532', container, '--', '/bin/sh', '-c', ':');
    return undefined;
  } catch (error) {
    return error.message.trim().split('\n').at(-1);
  } finally {
    await buildah.remove();
  }
}
