/** The images of the test on a real node. None is pulled. */
import { randomUUID } from 'node:crypto';
import { SHELL_IMAGE } from '../../sandbox/node/settings';
import { succeeded } from '../../sandbox/processes';
import { version } from '../../package.json';
import { Buildah, copyPrograms } from './buildah';
import { buildImage } from './image';

export const REPOSITORY = 'localhost/release-guard';
export const RELEASED_TAG = 'released';

/** The released image is today's with the released bundle, whose own packages may not be here. */
export async function loadImages(node, releasedBundle) {
  const buildah = new Buildah();
  const load = async (container, name) => {
    const archive = buildah.path(`${randomUUID()}.tar`);
    await buildah.output('commit', container, `docker-archive:${archive}:${name}`);
    await succeeded(node.ctr('images', 'import', archive));
  };
  try {
    await copyPrograms(buildah.path('shell'), '/bin/sh', '/bin/cat', '/bin/sleep');
    const shell = await buildah.containerOf(buildah.path('shell'));
    await buildah.output('config', '--env=PATH=/bin', '--cmd=sleep infinity', shell);
    await load(shell, SHELL_IMAGE);

    const { container } = await buildImage(buildah, '.');
    await load(container, `${REPOSITORY}:${version}`);
    await buildah.output('copy', container, releasedBundle, '/app/release-guard.js');
    await load(container, `${REPOSITORY}:${RELEASED_TAG}`);
  } finally {
    await buildah.remove();
  }
}
