/** A `MemoryCluster` that also answers access reviews, and dry runs as a guard behind it would. */
import { PROBE_ANSWER, STAMP } from '../../src/model/names';
import { MemoryCluster } from './memory-cluster';

export class ProbedCluster extends MemoryCluster {
  reachesGuard = true;
  /** What the guard's service account may not do, each as `verb resource`. */
  denied = [];

  async call(method, path, options = {}) {
    if (path.endsWith('/subjectaccessreviews')) {
      const { verb, resource } = options.body.spec.resourceAttributes;
      return { status: { allowed: !this.denied.includes(`${verb} ${resource}`) } };
    }
    if (!options.query?.dryRun) return super.call(method, path, options);
    if (!this.reachesGuard) return { metadata: {} };
    options.onWarning?.(PROBE_ANSWER);
    return { metadata: { annotations: { [STAMP]: '{}' } } };
  }
}
