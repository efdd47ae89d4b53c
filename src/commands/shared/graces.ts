import type { Api } from '../../kube/api';
import { ignoring, listAll } from '../../kube/requests';
import { volumePath } from '../../kube/volumes';
import { claimRef, type Graced, gracedAmong, type Volume } from '../../model/grace';
import { isClaim, objectKey, type ObjectRef } from '../../model/objects';

/** A user who may not list volumes sees none. */
export async function listGraced(api: Api): Promise<Graced[]> {
  return gracedAmong((await ignoring([403], listAll<Volume>(api, volumePath()))) ?? []);
}

/** What deleted claims of this name have left. The latest comes last. */
export function leftBy(claim: ObjectRef, graced: Graced[]): Graced[] {
  return graced
    .filter(({ grace }) => objectKey(claimRef(grace)) === objectKey(claim))
    .sort((left, right) => left.grace.at.localeCompare(right.grace.at));
}

export async function gracesOf(api: Api, ref: ObjectRef): Promise<Graced[]> {
  return isClaim(ref) ? leftBy(ref, await listGraced(api)) : [];
}
