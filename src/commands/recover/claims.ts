/** What `recover` does and says about a PersistentVolumeClaim's data. */
import type { Api } from '../../kube/api';
import { changeVolume, claimsPath, gracesOf, isInUse } from '../../kube/volumes';
import {
  claimRef,
  describeEnd,
  givingBack,
  gracedAmong,
  graceOf,
  isRetained,
  isWaiting,
  leftBy,
  type Graced,
  type Volume,
} from '../../model/grace';
import { howToRecover, volumeOf, type KubeObject, type ObjectRef } from '../../model/objects';
import { volumesCommand } from '../../rules/grace/claims';
import { shellWord, summarise } from '../../util/text';
import { SECOND, sleep } from '../../util/time';
import { findDeletion } from '../shared/deletion';
import { type Creation, markedBody, Obstacle } from './creation';
import type { Context } from './selection';
import { chooseVolume, formerVolumes, requireVolumes, reserveVolume } from './volumes';

const FORGET_OLD_CLAIM = '{"spec":{"claimRef":{"uid":null,"resourceVersion":null}}}';

const BINDING_PATIENCE = 30 * SECOND;

export interface Binding {
  /** The volume that is reserved for the claim. */
  volume?: Volume;
  remarks: string[];
}

function remarkOnVolume(found: string | undefined, expected: string | undefined): string {
  if (found) return `It gets its retained volume ${found}, with the data on it.`;
  const volume = expected ? `Its volume ${expected} is gone` : 'No retained volume is left for it';
  return `${volume}, so its DATA IS NOT BACK. Restore that from a backup.`;
}

function remarksOnFormer(names: string[]): string[] {
  if (names.length === 0) return [];
  return [
    `An earlier claim of this name left its data on ${summarise(names)}. ` +
      'To go back to that, delete this claim, and recover it with --volume.',
  ];
}

/** Reserves the lost claim's volume for the claim that is about to be made from `body`. */
export async function bindVolume(
  { view, decisions, request }: Context,
  claim: ObjectRef,
  body: KubeObject,
): Promise<Binding> {
  const listed = volumeOf(claim, body);
  const chosen = listed ?? request.volume;
  const volumes = await requireVolumes(view.api);
  const graced = leftBy(claim, gracedAmong(volumes)).findLast(isWaiting)?.volume.metadata.name;
  const recorded = graced ?? findDeletion(view, decisions, claim)?.volume ?? undefined;
  const volume = chooseVolume(volumes, claim, { chosen, recorded });
  const name = volume?.metadata.name;
  requireChoiceMet(request.volume, name);
  if (volume) await reserveVolume(view.api, volume, claim, request.dryRun);
  const others = chosen ? [] : formerVolumes(volumes, claim).filter((other) => other !== name);
  const remarks = [remarkOnVolume(name, chosen ?? recorded), ...remarksOnFormer(others)];
  return { volume, remarks };
}

function requireChoiceMet(choice: string | undefined, found: string | undefined): void {
  if (choice === undefined || choice === found) return;
  throw new Obstacle(`there is no volume ${choice}, or the manifest names another`);
}

/** A user who may not list volumes just gets no remark on them. */
async function findFormer(api: Api, claim: ObjectRef, uid?: string): Promise<string[]> {
  try {
    return formerVolumes(await requireVolumes(api), claim, uid);
  } catch (error) {
    if (error instanceof Obstacle) return [];
    throw error;
  }
}

/** The first answer to a loss is often `helm rollback`, which makes the claim again, but empty. */
export async function remarksOnLiveClaim(
  api: Api,
  claim: ObjectRef,
  { metadata }: KubeObject,
): Promise<string[]> {
  const graced = (await gracesOf(api, claim)).findLast(isWaiting);
  if (!graced) return remarksOnFormer(await findFormer(api, claim, metadata.uid));
  const { name = '' } = graced.volume.metadata;
  throw new Obstacle(
    `a new claim has taken its name. The old data is on volume ${name} until ` +
      `${describeEnd(graced)}, or for good after ${volumesCommand('keep', graced.volume)}. ` +
      'To go back to it, stop what uses the new claim, and delete that, whose volume gets a ' +
      `grace of its own. Then run: ${howToRecover(claim)} --volume ${shellWord(name)}`,
  );
}

/** For a claim that only its deployer can make again. */
export async function remarksOnLostClaim(api: Api, claim: ObjectRef): Promise<string[]> {
  const names = await findFormer(api, claim);
  return names.map((name) => {
    const command = `kubectl patch pv ${shellWord(name)} -p ${shellWord(FORGET_OLD_CLAIM)}`;
    const advice = 'To get the data back, run this BEFORE the claim is made again';
    return `Its volume ${name} is retained. ${advice}: ${command}`;
  });
}

/** The grace that a claim can be made from, when no stored revision lists it. */
export async function graceToRecover(
  { view, request }: Context,
  claim: ObjectRef,
): Promise<Graced | undefined> {
  const waiting = (await gracesOf(view.api, claim)).filter(isWaiting);
  return waiting.findLast(
    ({ volume }) => (request.volume ?? volume.metadata.name) === volume.metadata.name,
  );
}

/** It bears its owner's marks again, so that the next `helm install` adopts it. */
export function claimFromGrace({ volume, grace }: Graced): Omit<Creation, 'dryRun'> {
  const { namespace, name, owner, labels, shape } = grace.claim;
  const { accessModes, resources, ...perhapsDefaulted } = shape;
  const body = {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { namespace, name, labels },
    spec: { accessModes, resources },
  };
  return {
    path: claimsPath(namespace, name),
    body: owner ? markedBody(body, claimRef(grace), owner) : body,
    addedSpec: { ...perhapsDefaulted, volumeName: volume.metadata.name },
  };
}

/** Ends the volume's grace, once the new claim has it. Until then `Retain` is what saves it. */
export async function givePolicyBack(api: Api, reserved: Volume | undefined): Promise<string[]> {
  const grace = reserved && graceOf(reserved);
  if (!grace || !isRetained(reserved)) return [];
  const name = reserved.metadata.name ?? '';
  let hasGrace = true;
  for (
    const deadline = Date.now() + BINDING_PATIENCE;
    Date.now() < deadline;
    await sleep(SECOND / 4)
  ) {
    const written = await changeVolume(api, name, async (volume) => {
      hasGrace = graceOf(volume) !== undefined;
      return hasGrace && (await isInUse(api, volume)) ? givingBack({ volume, grace }) : undefined;
    });
    if (written) return [`The volume has its own policy ${grace.policy} back.`];
    if (!hasGrace) return [];
  }
  return [`It is not bound yet, so ${name} stays retained. See kubectl describe pvc.`];
}
