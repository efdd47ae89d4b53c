/** Answers the hooks on claims and volumes. They fail open, and they hear from controllers too. */
import type { EventSink } from '../../audit/sinks/events';
import { type Api, mayPass } from '../../kube/api';
import { changeVolume, GRACE_MANAGER, writeVolume } from '../../kube/volumes';
import type { Decision } from '../../model/decision';
import {
  type Claim,
  claimRef,
  graceOf,
  RETAIN,
  type Volume,
  type VolumeChange,
  volumeRef,
} from '../../model/grace';
import { GRACE } from '../../model/names';
import { isClaim, isVolume, volumeOf } from '../../model/objects';
import type { CreateRequest, DeleteRequest, UpdateRequest } from '../../model/request';
import { modeIn } from '../../policy/policy';
import { getsGrace, graceFailed, graceFor, graceGiven, noticesFor } from '../../rules/grace/claims';
import { judgeVolumeDelete, judgeVolumeWrite } from '../../rules/grace/volumes';
import { judge, type Knowledge } from '../../rules/judge';
import { applyMode, refusalIn, type Deleting, type Judgement } from '../../rules/judgement';
import { withMarks } from '../../sources/marks';
import type { Volumes } from '../../sources/volumes';
import { messageOf } from '../../util/errors';
import { printable } from '../../util/text';
import { withDeadline } from '../../util/time';
import type { Guard } from '../guard';
import { type PatchOperation, removeKey, setKeys } from '../patches/json-patch';
import { type AdmissionResponse, allowed, answer } from '../response';
import type { Review } from '../review';
import { timeToAnswer } from '../time-to-answer';

export interface GraceParts extends Knowledge {
  api: Api;
  guard: Pick<Guard, 'judgeAfresh' | 'conclude'>;
  volumes: Pick<Volumes, 'named' | 'graced' | 'hasFreeOne'>;
  events: Pick<EventSink, 'tell'>;
}

function patchFor({ metadata }: Volume, { policy, grace }: VolumeChange): PatchOperation[] {
  const { annotations } = metadata;
  const removal = annotations?.[GRACE] === undefined ? [] : [removeKey('annotations', GRACE)];
  const patch = grace
    ? setKeys('annotations', annotations, [[GRACE, JSON.stringify(grace)]])
    : removal;
  if (!policy) return patch;
  return [...patch, { op: 'add', path: '/spec/persistentVolumeReclaimPolicy', value: policy }];
}

export class GraceHooks {
  constructor(private readonly parts: GraceParts) {}

  async admit({ uid, request }: Review, timeout?: number): Promise<AdmissionResponse> {
    const deadline = Date.now() + timeToAnswer(timeout);
    if (request && isClaim(request.ref)) {
      if (request.operation === 'CREATE') return this.onNewClaim(request);
      if (request.operation === 'DELETE') return this.onClaimDelete(request, deadline);
    }
    if (request && isVolume(request.ref)) {
      if (request.operation === 'UPDATE') return this.onVolumeWrite(request);
      if (request.operation === 'DELETE') return this.onVolumeDelete(request, deadline);
    }
    return allowed(uid);
  }

  private async onClaimDelete(
    request: DeleteRequest,
    deadline: number,
  ): Promise<AdmissionResponse> {
    const { parts } = this;
    let judgement = judge(parts, request, Date.now());
    if (refusalIn(judgement)) judgement = await parts.guard.judgeAfresh(judgement, deadline);
    const refusal = refusalIn(judgement);
    // No other hook hears from the garbage collector.
    const isOnlyHook = refusal?.rule === 'cascade';
    const verdict = isOnlyHook ? parts.guard.conclude(judgement) : answer(judgement).response;
    // The hook for deletes refuses this too, and tells why. But should that one fail open, the
    // claim must not go with no grace.
    if (!verdict.allowed) return { uid: request.id, allowed: false, status: verdict.status };
    if (request.dryRun || !getsGrace(parts.policy, request.stored, request.user)) {
      return allowed(request.id);
    }
    const situation = { ...judgement.situation, request };
    const decision = await this.retain(situation, judgement, deadline);
    return decision ? parts.guard.conclude(applyMode(situation, [decision])) : allowed(request.id);
  }

  private async retain(
    situation: Deleting,
    { outcomes }: Judgement,
    deadline: number,
  ): Promise<Decision | undefined> {
    const { api, volumes } = this.parts;
    const { ref, stored } = situation.request;
    const name = volumeOf(ref, stored.object) ?? '';
    const decide = (volume: Volume): VolumeChange | undefined => {
      const target = withMarks(volumeRef(volume), volume);
      const grace = graceFor(situation, target, outcomes[0]?.decision.actor);
      return grace && { policy: RETAIN, grace };
    };
    const timeout = Math.max(1, deadline - Date.now());
    const options = { known: volumes.named(name), manager: GRACE_MANAGER, timeout };
    try {
      const volume = await withDeadline(changeVolume(api, name, decide, options), deadline);
      const grace = volume && graceOf(volume);
      return grace && graceGiven({ volume, grace }, situation.now);
    } catch (error) {
      return graceFailed(situation, messageOf(error), mayPass(error));
    }
  }

  private onNewClaim(request: CreateRequest): AdmissionResponse {
    const { parts } = this;
    const { written } = request;
    if (modeIn(parts.policy, request.ref.namespace) === 'audit') return allowed(request.id);
    const storageClass = (written.object as Claim).spec?.storageClassName ?? '';
    const lines = noticesFor(
      written,
      parts.volumes.graced(),
      !parts.volumes.hasFreeOne(storageClass),
    );
    if (lines.length === 0) return allowed(request.id);
    // A StatefulSet's controller shows nobody its warnings.
    const object = { ...request.ref, version: 'v1', uid: written.object.metadata.uid };
    if (!request.dryRun) parts.events.tell(object, 'VolumeRetained', lines.join('. '));
    const warnings = lines.map((line) => printable(`release-guard: ${line}`));
    return { ...allowed(request.id), warnings };
  }

  /** A grace that has begun is honoured in every mode, since a mode may change meanwhile. */
  private onVolumeWrite(request: UpdateRequest): AdmissionResponse {
    const volume: Volume = request.stored.object;
    const grace = graceOf(volume);
    const situation = { ...judge(this.parts, request, Date.now()).situation, request };
    const ruling = grace && judgeVolumeWrite(situation, { volume, grace });
    if (!ruling) return allowed(request.id);
    const response = this.parts.guard.conclude(applyMode(situation, [ruling.decision], 'enforce'));
    const patch = ruling.change ? patchFor(request.written.object, ruling.change) : [];
    return { ...response, ...allowed(request.id, patch) };
  }

  private async onVolumeDelete(
    request: DeleteRequest,
    deadline: number,
  ): Promise<AdmissionResponse> {
    const { parts } = this;
    const volume: Volume = request.stored.object;
    const grace = graceOf(volume);
    if (!grace || modeIn(parts.policy, claimRef(grace).namespace) === 'audit') {
      return allowed(request.id);
    }
    const first = judge(parts, request, Date.now());
    if (!judgeVolumeDelete({ ...first.situation, request }, { volume, grace })) {
      return allowed(request.id);
    }
    // A purge cannot be undone, so it waits to be sure that no deployer has sent the delete.
    const judgement = await parts.guard.judgeAfresh(first, deadline);
    if (judgement.outcomes.some(({ code }) => code)) return parts.guard.conclude(judgement);
    const situation = { ...judgement.situation, request };
    const ruling = judgeVolumeDelete(situation, { volume, grace });
    if (!ruling || refusalIn(judgement)) return allowed(request.id);
    try {
      const options = { manager: GRACE_MANAGER, timeout: Math.max(1, deadline - Date.now()) };
      if (ruling.change && !request.dryRun)
        await writeVolume(parts.api, volume, ruling.change, options);
    } catch (error) {
      return parts.guard.conclude(applyMode(situation, [purgeFailed(error)], 'enforce'));
    }
    return parts.guard.conclude(applyMode(situation, [ruling.decision], 'enforce'));
  }
}

function purgeFailed(error: unknown): Decision {
  return {
    action: 'refuse',
    code: mayPass(error) ? 503 : 403,
    rule: 'grace-ended',
    message: `could not free the volume's disk, which this would leave behind: ${messageOf(error)}`,
    advice: 'Run release-guard volumes purge',
    freshness: 'fresh',
  };
}
