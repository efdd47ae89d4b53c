/** What `recover` does and says about a PersistentVolumeClaim's data. */
import type { Api } from '../../kube/api';
import { type KubeObject, type ObjectRef, volumeOf } from '../../model/objects';
import { shellWord, summarise } from '../../util/text';
import { findDeletion } from '../shared/deletion';
import { Obstacle } from './creation';
import type { Context } from './selection';
import { chooseVolume, formerVolumes, listVolumes, reserveVolume } from './volumes';

const FORGET_OLD_CLAIM = '{"spec":{"claimRef":{"uid":null,"resourceVersion":null}}}';

export interface Binding {
  /** The volume to name in the new claim, if its manifest names none. */
  volumeName?: string;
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
  const recorded = findDeletion(view, decisions, claim)?.volume ?? undefined;
  const volumes = await listVolumes(view.api);
  const volume = chooseVolume(volumes, claim, { chosen, recorded });
  const name = volume?.metadata.name;
  requireChoiceMet(request.volume, name);
  if (volume) await reserveVolume(view.api, volume, claim, request.dryRun);
  const others = chosen ? [] : formerVolumes(volumes, claim).filter((other) => other !== name);
  const remarks = [remarkOnVolume(name, chosen ?? recorded), ...remarksOnFormer(others)];
  return { volumeName: listed ? undefined : name, remarks };
}

function requireChoiceMet(choice: string | undefined, found: string | undefined): void {
  if (choice === undefined || choice === found) return;
  throw new Obstacle(`there is no volume ${choice}, or the manifest names another`);
}

/** A user who may not list volumes just gets no remark on them. */
async function findFormer(api: Api, claim: ObjectRef, uid?: string): Promise<string[]> {
  try {
    return formerVolumes(await listVolumes(api), claim, uid);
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
  return remarksOnFormer(await findFormer(api, claim, metadata.uid));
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
