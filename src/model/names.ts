/**
 * The names of the guard's own objects, labels and annotations. Users and stored data depend on
 * them, so they never change.
 */
export const GUARD = 'release-guard';

export const OWN_LABEL = 'app.kubernetes.io/name';
export const OWN_LABELS = { [OWN_LABEL]: GUARD };

export const BARRIER_NAME = 'release-guard-barrier';
export const SURRENDERS_NAME = 'release-guard-surrenders';
export const POLICY_NAME = 'release-guard-policy';
export const POLICY_KEY = 'policy.yaml';
export const TLS_SECRET_NAME = 'release-guard-tls';
/** The Secret with the key that signs the trail, and the ConfigMap with its public half. */
export const SEAL_NAME = 'release-guard-seal';
export const DECISIONS_REPORT = 'release-guard-decisions';
export const FINDINGS_REPORT = 'release-guard-findings';

export const STAMP = 'release-guard.io/stamp';
export const UNGUARDED_UNTIL = 'release-guard.io/unguarded-until';
export const REASON = 'release-guard.io/reason';
export const DISOWNED_FROM = 'release-guard.io/disowned-from';
export const TRANSFERRED = 'release-guard.io/transferred';
export const GRACE = 'release-guard.io/grace';
export const SIGNATURE = 'release-guard.io/signature';
export const GUARD_NAMESPACE = 'release-guard.io/namespace';
export const FAILS_CLOSED = 'release-guard.io/fails-closed';

/** The warning with which the guard answers a dry run on its policy ConfigMap. */
export const PROBE_ANSWER = 'release-guard: the probe reached the guard';
