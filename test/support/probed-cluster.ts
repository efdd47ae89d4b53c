/** A `MemoryCluster` that also answers access reviews, and dry runs as a guard behind it would. */
import { PROBE_ANSWER, STAMP, UNGUARDED_UNTIL } from '../../src/model/names';
import { TRY_WRITES, WRITE_FAILED, WRITES_TRIED } from '../../src/server/probe-answer';
import { MemoryCluster } from './memory-cluster';

export class ProbedCluster extends MemoryCluster {
  reachesGuard = true;
  /** What the guard's service account may not do, each as `verb resource`. */
  denied = [];
  /** What the guard says when it is asked to try its writes. */
  failedWrites = [];

  async call(method, path, options = {}) {
    if (path.endsWith('/subjectaccessreviews')) {
      const { verb, resource } = options.body.spec.resourceAttributes;
      return { status: { allowed: !this.denied.includes(`${verb} ${resource}`) } };
    }
    if (!options.query?.dryRun) return super.call(method, path, options);
    if (!this.reachesGuard) return { metadata: {} };
    options.onWarning?.(PROBE_ANSWER);
    this.tryWritesIfAsked(options);
    return { metadata: { annotations: { [STAMP]: '{}' } } };
  }

  private tryWritesIfAsked({ body, onWarning }) {
    if (body?.metadata.annotations?.[UNGUARDED_UNTIL] !== TRY_WRITES) return;
    onWarning(WRITES_TRIED);
    for (const failure of this.failedWrites) onWarning(WRITE_FAILED + failure);
  }
}
