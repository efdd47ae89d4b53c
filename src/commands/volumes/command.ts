import { Argument, Command } from 'commander';
import type { Api } from '../../kube/api';
import { bytesOf, changeVolume, isInUse, listVolumes } from '../../kube/volumes';
import {
  claimRef,
  describeEnd,
  freeing,
  type Graced,
  gracedAmong,
  graceOf,
  isReleased,
  isRetained,
  ofClaimsIn,
  periodOf,
  RETAIN,
  type Volume,
  type VolumeChange,
} from '../../model/grace';
import { ownerOf } from '../../sources/helm/marks';
import { UserError } from '../../util/errors';
import { mapParallel } from '../../util/parallel';
import { didYouMean, plural, summarise } from '../../util/text';
import { formatTime, MINUTE, SECOND, sleep } from '../../util/time';
import { duration } from '../shared/options';
import {
  EXIT_FINDINGS,
  type Format,
  outputOption,
  printJson,
  printLines,
  printNote,
  printTable,
} from '../shared/output';
import { openSession, type SessionOptions, withSessionOptions } from '../shared/session';

const PARALLEL_WRITES = 8;
const DEFAULT_TIMEOUT = 10 * MINUTE;

type Action = 'list' | 'keep' | 'purge';

interface VolumesOptions extends SessionOptions {
  all?: boolean;
  timeout?: number;
  output: Format;
}

const nameOf = ({ volume }: Graced): string => volume.metadata.name ?? '';

/** A volume that a claim uses again only waits for the guard to tidy up. */
async function findGraced(api: Api, namespace: string | undefined): Promise<Graced[]> {
  const chosen = ofClaimsIn(namespace, gracedAmong(await listVolumes(api)));
  const inUse = await mapParallel(chosen, PARALLEL_WRITES, ({ volume }) => isInUse(api, volume));
  return chosen.filter((_graced, index) => !inUse[index]);
}

function describeExpiry(graced: Graced): string {
  const owner = ownerOf(graced.volume.metadata);
  if (!isRetained(graced.volume)) return 'freed; its disk is to go';
  return owner ? `${describeEnd(graced)}, unless release ${owner} holds it` : describeEnd(graced);
}

function jsonOf(graced: Graced): object {
  const { volume, grace } = graced;
  const end = periodOf(graced)?.end;
  return {
    name: nameOf(graced),
    bytes: bytesOf(volume),
    claim: claimRef(grace),
    deletedAt: grace.at,
    deletedBy: grace.user,
    retained: isRetained(volume),
    expires: end === undefined ? null : formatTime(end),
  };
}

function list(all: Graced[], { output }: VolumesOptions): void {
  if (output === 'json') return printJson(all.map(jsonOf));
  if (all.length === 0) return printNote('No volume is retained.');
  const rows = all.map((graced) => [
    nameOf(graced),
    graced.volume.spec?.capacity?.storage ?? '',
    `${graced.grace.claim.namespace}/${graced.grace.claim.name}`,
    describeExpiry(graced),
  ]);
  printTable([['VOLUME', 'SIZE', 'CLAIM', 'RETAINED UNTIL'], ...rows]);
}

/** It throws on a name that leads nowhere, so that a typo stops the command before any change. */
function choose(all: Graced[], names: string[]): Graced[] {
  return [...new Set(names)].map((text) => {
    const name = text.replace(/^(pv|persistentvolumes?)\//i, '');
    const found = all.find((graced) => nameOf(graced) === name);
    if (found) return found;
    const hint = all.length > 0 ? didYouMean(name, all.map(nameOf)) : '';
    throw new UserError(`no retained volume is called ${name}.${hint}`);
  });
}

async function keep(api: Api, graced: Graced): Promise<void> {
  await changeVolume(api, nameOf(graced), (volume) => {
    if (isRetained(volume)) return { policy: RETAIN, grace: undefined };
    throw new UserError(`it is too late to keep ${nameOf(graced)}: it has been freed`);
  });
  printLines([`${nameOf(graced)} is kept for good.`]);
}

/** Undefined once someone has begun to recover it, or has kept it. */
async function purging(api: Api, volume: Volume): Promise<VolumeChange | undefined> {
  const grace = graceOf(volume);
  if (!grace) return undefined;
  const isGoing = volume.spec?.claimRef?.uid === grace.claim.uid && !(await isInUse(api, volume));
  return isReleased({ volume, grace }) || isGoing ? freeing(grace, Date.now()) : undefined;
}

/** Returns the names of those that are still there. A recycled volume stays, and is empty. */
async function waitUntilGone(api: Api, names: string[], deadline: number): Promise<string[]> {
  for (;;) {
    const left = gracedAmong(await listVolumes(api))
      .filter(({ volume }) => volume.status?.phase !== 'Available')
      .map(nameOf)
      .filter((name) => names.includes(name));
    if (left.length === 0 || Date.now() >= deadline) return left;
    await sleep(SECOND);
  }
}

async function purge(api: Api, chosen: Graced[], options: VolumesOptions): Promise<void> {
  const names = chosen.map(nameOf);
  const written = await mapParallel(names, PARALLEL_WRITES, (name) =>
    changeVolume(api, name, (volume) => purging(api, volume)),
  );
  const freed = names.filter((name, index) => written[index] || hasGone(chosen, name));
  const spared = names.filter((name) => !freed.includes(name));
  printNote(`Waiting for the disks of ${plural(freed.length, 'volume')} to go.`);
  const left = await waitUntilGone(api, freed, Date.now() + (options.timeout ?? DEFAULT_TIMEOUT));
  printLines(freed.filter((name) => !left.includes(name)).map((name) => `${name} is purged.`));
  if (spared.length > 0) printNote(`NOT PURGED, as they are being recovered: ${summarise(spared)}`);
  if (left.length > 0) {
    printNote(`STILL THERE: ${summarise(left)}. release-guard scan -A says what holds them up.`);
  }
  if (spared.length + left.length > 0) process.exitCode = EXIT_FINDINGS;
}

/** One that was freed before may go at any moment. */
function hasGone(chosen: Graced[], name: string): boolean {
  return chosen.some((graced) => nameOf(graced) === name && !isRetained(graced.volume));
}

function checkUsage(action: Action, names: string[], { all }: VolumesOptions): void {
  if (all && (action !== 'purge' || names.length > 0)) {
    throw new UserError('--all is for purge, in place of names');
  }
  if (action !== 'list' && !all && names.length === 0) {
    throw new UserError(`name the volumes to ${action}; release-guard volumes lists them`);
  }
}

async function runVolumes(action: Action, names: string[], options: VolumesOptions): Promise<void> {
  checkUsage(action, names, options);
  const { api } = await openSession(options);
  const all = await findGraced(api, options.namespace);
  const chosen = names.length > 0 ? choose(all, names) : all;
  if (action === 'list') return list(chosen, options);
  if (action === 'purge') return purge(api, chosen, options);
  for (const graced of chosen) await keep(api, graced);
}

export function volumesCommand(): Command {
  const action = new Argument('[action]', 'what to do').choices(['list', 'keep', 'purge']);
  return withSessionOptions(new Command('volumes'), "only this namespace's (default: all)")
    .description('list the volumes that deleted claims have left, keep them, or free their disks')
    .addArgument(action.default('list'))
    .argument('[volume...]', 'the volumes')
    .option('--all', 'purge every retained volume, as before a cluster is destroyed')
    .option('--timeout <duration>', 'how long purge waits for the disks (default 10m)', duration)
    .addOption(outputOption('table', 'json'))
    .action(runVolumes);
}
