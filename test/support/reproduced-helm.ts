import { gzipSync } from 'node:zlib';
import { manifestOf, marks, record } from './objects';

/**
 * The requests of a controller that embeds Helm, for what the Helm command cannot do: keeping
 * records outside the release's namespace, and splitting them into chunks. It manages ConfigMaps
 * only.
 */
export function reproducedRelease(
  t,
  name,
  { storedIn = t.ns, chunked = false, manager = 'helm-controller', owner = 'helm' } = {},
) {
  const secrets = `/api/v1/namespaces/${storedIn}/secrets`;
  const send = (method, path, body) =>
    t.plane.must(method, `${path}?fieldManager=${manager}`, body);
  let version = 0;
  let current = [];

  async function write(method, revision, status, objects) {
    const secret = record({ name, namespace: t.ns, storedIn, version: revision, status, objects });
    secret.metadata.labels.owner = owner;
    const key = secret.metadata.name;
    const path = method === 'POST' ? secrets : `${secrets}/${key}`;
    if (!chunked) return send(method, path, secret);
    const bytes = gzipSync(
      JSON.stringify({
        name,
        namespace: t.ns,
        version: revision,
        info: { status },
        manifest: manifestOf(objects),
      }),
    );
    const [first, ...rest] = [
      bytes.subarray(0, 30),
      bytes.subarray(30, 60),
      bytes.subarray(60),
    ].map((chunk) => chunk.toString('base64'));
    const names = rest.map((_, index) => `${key}-${status}${index}`);
    const labels = { owner: 'operator-controller', key };
    // The old chunks go first and the new ones come last, so the index is incomplete for a moment.
    await t.plane.must('DELETE', `${secrets}?labelSelector=key=${key},type=chunk`);
    await send(method, path, {
      type: 'operatorframework.io/index.v1',
      metadata: { name: key, labels: { ...secret.metadata.labels, ...labels, type: 'index' } },
      data: { chunk: first, extraChunks: Buffer.from(JSON.stringify(names)).toString('base64') },
    });
    for (const [index, chunk] of rest.entries()) {
      await send('POST', secrets, {
        type: 'operatorframework.io/chunk.v1',
        immutable: true,
        metadata: { name: names[index], labels: { ...labels, type: 'chunk' } },
        data: { chunk },
      });
    }
  }

  const prune = async (objects) => {
    for (const { metadata } of objects) await t.plane.call('DELETE', t.path(metadata.name));
  };

  return {
    /** An install or an upgrade that takes ownership. */
    async apply(objects) {
      await write(
        'POST',
        ++version,
        version === 1 ? 'pending-install' : 'pending-upgrade',
        objects,
      );
      for (const object of objects) {
        const marked = { ...object, metadata: { ...object.metadata, ...marks(name, t.ns) } };
        await ((await t.get(object.metadata.name))
          ? send('PATCH', t.path(object.metadata.name), marked)
          : send('POST', t.path(''), marked));
      }
      await prune(
        current.filter(
          (old) => !objects.some((object) => object.metadata.name === old.metadata.name),
        ),
      );
      if (version > 1) await write('PUT', version - 1, 'superseded', current);
      await write('PUT', version, 'deployed', objects);
      current = objects;
    },
    /** From Helm 4.3, an uninstall looks at the marks first, and spares what is another's. */
    async uninstall({ sparesOthers = false, keepsHistory = false } = {}) {
      await write('PUT', version, 'uninstalling', current);
      for (const object of current) {
        const live = await t.get(object.metadata.name);
        const owner = live?.metadata.annotations?.['meta.helm.sh/release-name'];
        if (!sparesOthers || owner === name) await prune([object]);
      }
      if (keepsHistory) await write('PUT', version, 'uninstalled', current);
      else await t.plane.must('DELETE', `${secrets}?labelSelector=name=${name}`);
    },
  };
}
