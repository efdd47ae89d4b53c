import fc from 'fast-check';

const FINALIZERS = [
  'a.example.com/one',
  'b.example.com/two',
  'resources-finalizer.argocd.argoproj.io/x',
];
const LABELS = {
  'app.kubernetes.io/managed-by': 'Helm',
  'kustomize.toolkit.fluxcd.io/name': 'apps',
  plain: 'x',
};
const ANNOTATIONS = {
  'argocd.argoproj.io/tracking-id': 'x',
  'note.example.com/a_b': 'x',
  'release-guard.io/disowned-from': 'other/z',
};

const someOf = (map) => fc.subarray(Object.entries(map)).map(Object.fromEntries);
const orAbsent = (value) => (Object.keys(value).length ? value : undefined);

/**
 * Metadata drawn from a small pool, so that an old and a new object often share and often lose
 * things.
 */
export const arbitraryMetadata = (namespace, owners) =>
  fc
    .record({
      finalizers: fc.shuffledSubarray(FINALIZERS),
      ownerReferences: fc
        .tuple(fc.shuffledSubarray(owners), fc.boolean())
        .map(([chosen, controlled]) =>
          chosen.map((owner, index) => ({ ...owner, controller: controlled && index === 0 })),
        ),
      labels: someOf(LABELS),
      annotations: fc
        .tuple(
          someOf(ANNOTATIONS),
          fc.constantFrom(
            {},
            { 'meta.helm.sh/release-name': 'a' },
            { 'meta.helm.sh/release-name': 'a' },
            { 'meta.helm.sh/release-name': 'b' },
          ),
          fc.constantFrom(
            {},
            { 'meta.helm.sh/release-namespace': namespace },
            { 'meta.helm.sh/release-namespace': namespace },
          ),
        )
        .map((parts) => Object.assign({}, ...parts)),
    })
    .map((metadata) =>
      Object.fromEntries(Object.entries(metadata).map(([key, value]) => [key, orAbsent(value)])),
    );

export const arbitraryWriter = fc.constantFrom(
  undefined,
  'kubectl-replace',
  'helm',
  'controller',
  'someone',
);
