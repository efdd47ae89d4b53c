/**
 * A cascade reaches a claim as a controller's delete, so only the first delete tells who began it.
 */
import type { Graced } from '../../model/grace';
import { creationTime, isSameObject, namespaceOf } from '../../model/objects';
import { asStoredOrigin, takesClaimsAlong } from '../../rules/grace/claims';
import type { Judgement } from '../../rules/judgement';
import { SECOND } from '../../util/time';

/** The garbage collector takes a moment to reach the claims, and a watch to bring their volumes. */
const TIME_TO_CASCADE = 2 * SECOND;
const MAX_WAITING = 200;

export interface KnownVolumes {
  hasAnyFor(namespace: string): boolean;
  graced(): Graced[];
}

export class Origins {
  private waiting = 0;

  constructor(
    private readonly volumes: KnownVolumes,
    private readonly store: (judgement: Judgement) => void,
  ) {}

  /** Returns the judgement to conclude with. */
  noting(judgement: Judgement): Judgement {
    const { ref, stored, operation } = judgement.situation.request;
    if (operation !== 'DELETE') return judgement;
    const isCertain = takesClaimsAlong(stored);
    // An operator's resource may own claims, and nothing on it says so.
    const isPossible = ref.group.includes('.') && this.waiting < MAX_WAITING;
    if ((!isCertain && !isPossible) || !this.volumes.hasAnyFor(namespaceOf(ref))) return judgement;
    const origin = asStoredOrigin(judgement);
    if (origin && !isCertain) this.storeIfItCascades(origin);
    return origin && isCertain ? origin : judgement;
  }

  private storeIfItCascades(origin: Judgement): void {
    const { ref, stored } = origin.situation.request;
    const createdAt = creationTime(stored.object.metadata);
    const isItsClaim = ({ grace: { alongWith, at } }: Graced): boolean =>
      alongWith !== undefined && isSameObject(alongWith, ref) && Date.parse(at) >= createdAt;
    this.waiting++;
    setTimeout(() => {
      this.waiting--;
      if (this.volumes.graced().some(isItsClaim)) this.store(origin);
    }, TIME_TO_CASCADE).unref();
  }
}
