import { mkdtempSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { Helm } from '../../sandbox/helm';
import { BUNDLE } from '../../sandbox/guard-process';
import { run, succeeded, until } from '../../sandbox/processes';
import { program } from '../../sandbox/programs';
import { openGate } from './gate';
import { configMaps, crd } from './objects';

let stages = 0;

/**
 * A fresh namespace and the verbs that scenarios are written in. A bare name means a ConfigMap in
 * that namespace.
 */
export async function newStage(cluster, major = 4) {
  const { plane } = cluster;
  const ns = `t${++stages}`;
  await plane.must('POST', '/api/v1/namespaces', { metadata: { name: ns } });
  const helm = new Helm(plane, major, ns);
  const path = (name) =>
    name.startsWith('/') ? name : `/api/v1/namespaces/${ns}/configmaps/${name}`;
  const get = async (name) => {
    const { status, body } = await plane.call('GET', path(name));
    return status === 404 ? undefined : body;
  };
  const stage = {
    plane,
    ns,
    isGuarded: cluster.guard !== undefined,
    helm,
    path,
    get,
    group: `${ns}.example.com`,
    widgetPath: (name) => `/apis/${ns}.example.com/v1/namespaces/${ns}/widgets/${name}`,
    meta: async (name) => (await get(name))?.metadata,
    owner: async (name) => (await get(name))?.metadata.annotations?.['meta.helm.sh/release-name'],
    create: (object, manager = 'creator') =>
      plane.must('POST', `/api/v1/namespaces/${ns}/configmaps?fieldManager=${manager}`, object),
    patch: (name, metadata, manager) =>
      plane.must('PATCH', `${path(name)}?fieldManager=${manager}`, { metadata }),
    kubectl: (args, options) => plane.kubectl([...args, '-n', ns], options),
    cli: (args, { user, input } = {}) =>
      run(process.execPath, [BUNDLE, ...args], { env: plane.environment(user), input }),
    /** What a command prints with `-o json` about this namespace. */
    json: async (...args) =>
      JSON.parse((await stage.cli([...args, '-n', ns, '-o', 'json'])).stdout),
    install: (release, objects, ...flags) => succeeded(helm.install(release, objects, ...flags)),
    gone: (name) =>
      until(`${name} to go`, async () => !(await get(name)), 60_000).catch(() => false),

    /** Returns a function that tells, by UID, what has become of the object. */
    async track(name) {
      const { uid } = (await get(name)).metadata;
      return async () => {
        const now = (await get(name))?.metadata;
        if (!now || now.deletionTimestamp) return 'lost';
        return now.uid === uid ? 'kept' : 'recreated';
      };
    },

    async remaining() {
      const { items } = await plane.must('GET', `/api/v1/namespaces/${ns}/configmaps`);
      return items.map((item) => item.metadata.name).filter((name) => name !== 'kube-root-ca.crt');
    },

    /** Release a has `own` and `shared`, and release b adopts `shared`. */
    async adopt() {
      await stage.install('a', configMaps('own', 'shared'));
      await stage.install('b', configMaps('shared'), '--take-ownership');
      return stage.track('shared');
    },

    async defineWidgets(definition = crd(stage.group)) {
      await plane.must(
        'POST',
        '/apis/apiextensions.k8s.io/v1/customresourcedefinitions',
        definition,
      );
      await stage.widgetsServed();
    },

    widgetsServed: () =>
      until(
        'widgets to be served',
        async () => (await plane.kubectl(['get', `widgets.${stage.group}`])).code === 0,
      ),

    async withGate(use) {
      const gate = await openGate(plane, ns);
      try {
        return await use(gate);
      } finally {
        await gate.close();
      }
    },

    /** Kills an upgrade just before it changes the ConfigMap `name`. Its record stays pending. */
    killUpgradeAt: (operation, name, ...upgrade) =>
      stage.withGate(async (gate) => {
        const hold = gate.hold(operation, name);
        const upgrading = helm.upgrade(...upgrade);
        await hold.reached();
        upgrading.child.kill('SIGKILL');
        await upgrading;
      }),

    /** What the guard put on the audit trail about this stage. */
    decisions: () =>
      (cluster.guard?.decisions ?? []).filter(
        ({ id, object }) => id && `${object.namespace}.${object.name}`.split(/[.-]/).includes(ns),
      ),

    /** The same, as sorted `rule:verdict[:code]`. */
    trail: () =>
      [
        ...new Set(
          stage
            .decisions()
            .map(({ rule, verdict, code }) => [rule, verdict, code].filter(Boolean).join(':')),
        ),
      ].sort(),
  };
  return stage;
}

/** Runs a command that the product printed, as a user would paste it. */
export function paste(t, command) {
  const bin = mkdtempSync(t.plane.path('bin-'));
  for (const [name, path] of Object.entries({
    helm: program(`helm${t.helm.major}`),
    kubectl: program('kubectl'),
    'release-guard': BUNDLE,
  }))
    symlinkSync(path, join(bin, name));
  return run('bash', ['-eo', 'pipefail', '-c', command], {
    env: { ...t.plane.environment(), PATH: `${bin}${delimiter}${process.env.PATH}` },
    cwd: t.plane.directory,
  });
}
