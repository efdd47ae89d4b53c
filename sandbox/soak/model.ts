/**
 * Judges a soak afterwards, and shares no code with the guard. It replays etcd's writes in order,
 * and takes the author of each delete from the API server's audit log, which the guard never sees.
 *
 * A delete is a loss when another release surely held the object, or an object inside it, from
 * before the API server received the request until the delete took effect. A hold that began in
 * between is a race, which no admission webhook can close.
 */
import {
  type Attempt,
  type Change,
  type Command,
  nameOf,
  type StoredObject,
  wasRefused,
} from './facts';
import { History } from './history';

/**
 * The guard answers an owner's prune from a watch, which can lag on a busy machine. So against the
 * owner, a hold counts only once it is this many milliseconds old.
 */
export const WATCH_LAG = 500;

/** The API server has given up on a delete that is this many milliseconds old. */
const REQUEST_TIMEOUT = 60_000;

export interface Victim {
  release: string;
  /** The deleted object, or one inside it. */
  held: string;
  heldForMs: number;
  revisions: string;
}

export interface Loss {
  time: string;
  kind: string;
  name: string;
  uid: string;
  /** The release name in the object's marks. */
  owner: string | undefined;
  /** More than one if the audit log cannot tell which of them it was. */
  deleters: { release: string; command: string | undefined; revisions: string | undefined }[];
  victims: Victim[];
}

export interface Leftover {
  kind: string;
  name: string;
  /** If not, Helm never tried: it forgets objects after a failure, or when its records go. */
  wasRefused: boolean;
}

export interface Verdict {
  made: number;
  deletes: number;
  races: number;
  losses: Loss[];
  leftovers: Leftover[];
}

interface LiveObject {
  object: StoredObject;
  madeAt: number;
  /** For each release that holds it, since when it has done so without a break. */
  heldSince: Map<string, number>;
}

function ownerOf({ metadata }: StoredObject): string | undefined {
  return metadata.annotations?.['meta.helm.sh/release-name'];
}

/** A soak's CRDs all form their plural with an `s`. */
function isInside(object: StoredObject, container: StoredObject): boolean {
  const { name } = container.metadata;
  if (container.kind === 'Namespace') return object.metadata.namespace === name;
  const [group] = object.apiVersion.split('/');
  return name === `${object.kind.toLowerCase()}s.${group}`;
}

class Replay {
  private readonly histories = new Map<string, History>();
  private readonly live = new Map<string, LiveObject>();
  /** Namespaces and CRDs on their way out. What is inside them is already doomed. */
  private readonly terminating = new Map<string, StoredObject>();
  private readonly counts = { made: 0, deletes: 0, races: 0 };
  private readonly losses: Loss[] = [];

  constructor(
    private readonly attempts: Attempt[],
    private readonly commands: Command[],
  ) {}

  apply(change: Change): void {
    if (change.object.metadata.labels?.owner === 'helm') this.applyToRecord(change);
    else if (change.isRemoval || change.object.metadata.deletionTimestamp) this.remove(change);
    else this.store(change);
    this.updateHolds(change.seenAt);
  }

  verdict(): Verdict {
    const leftovers = [...this.live].map(([name, { object, madeAt }]) => ({
      kind: object.kind,
      name,
      wasRefused: this.attempts.some(
        (attempt) => attempt.name === name && attempt.receivedAt >= madeAt && wasRefused(attempt),
      ),
    }));
    return { ...this.counts, losses: this.losses, leftovers };
  }

  private applyToRecord(change: Change): void {
    const { kind, metadata } = change.object;
    const release = `${kind.toLowerCase()}/${metadata.labels?.name}`;
    const history = this.histories.get(release) ?? new History();
    this.histories.set(release, history);
    history.apply(change);
  }

  private store({ object, seenAt }: Change): void {
    if ([...this.terminating.values()].some((container) => isInside(object, container))) return;
    const known = this.live.get(object.metadata.name);
    if (known) {
      known.object = object;
      return;
    }
    this.live.set(object.metadata.name, { object, madeAt: seenAt, heldSince: new Map() });
    this.counts.made++;
  }

  private remove(change: Change): void {
    const { object, isRemoval } = change;
    const { name } = object.metadata;
    if (isRemoval) this.terminating.delete(name);
    else this.terminating.set(name, object);

    const target = this.live.get(name);
    if (!target) return;
    const contents = [...this.live.values()].filter((other) => isInside(other.object, object));
    const doomed = [target, ...contents];
    this.counts.deletes++;
    this.judge(change, doomed);
    for (const gone of doomed) this.live.delete(gone.object.metadata.name);
  }

  private updateHolds(now: number): void {
    for (const [name, { object, heldSince }] of this.live) {
      const owner = this.releaseNamed(ownerOf(object));
      for (const [release, history] of this.histories) {
        if (!history.holds(name, release === owner)) heldSince.delete(release);
        else if (!heldSince.has(release)) heldSince.set(release, now);
      }
    }
  }

  /** Marks name no driver, so they point to no one when two releases share the name. */
  private releaseNamed(name: string | undefined): string | undefined {
    const releases = [...this.histories.keys()].filter((release) => nameOf(release) === name);
    return releases.length === 1 ? releases[0] : undefined;
  }

  /** The requests that can have caused a delete. */
  private causesOf({ object, seenAt }: Change): Attempt[] {
    const { name, uid } = object.metadata;
    const earlier = this.attempts.filter(
      (attempt) => attempt.name === name && attempt.receivedAt <= seenAt,
    );
    const confirmed = earlier.filter((attempt) => attempt.uid === uid);
    if (confirmed.length) return confirmed;
    return earlier.filter(
      ({ outcome, receivedAt }) =>
        outcome === 'unanswered' && receivedAt > seenAt - REQUEST_TIMEOUT,
    );
  }

  private judge(change: Change, doomed: LiveObject[]): void {
    const { kind, metadata } = change.object;
    const owner = ownerOf(change.object);
    const causes = this.causesOf(change);
    const receivedAt = Math.min(change.seenAt, ...causes.map((cause) => cause.receivedAt));
    const holders = doomed
      .flatMap((object) => this.holdersOf(object, receivedAt))
      .filter((holder) => !causes.some((cause) => cause.release === holder.release));
    if (!holders.length) return;

    const isByOwner = causes.some((cause) => nameOf(cause.release) === owner);
    const victims = holders.filter((holder) => holder.heldForMs > (isByOwner ? WATCH_LAG : 0));
    if (!victims.length) {
      this.counts.races++;
      return;
    }
    this.losses.push({
      time: new Date(receivedAt).toISOString(),
      kind,
      name: metadata.name,
      uid: metadata.uid,
      owner,
      deleters: causes.map((cause) => ({
        release: cause.release,
        command: this.commands.findLast(
          ({ release, startedAt }) => release === cause.release && startedAt <= cause.receivedAt,
        )?.text,
        revisions: this.histories.get(cause.release)?.describe(metadata.name),
      })),
      victims,
    });
  }

  private holdersOf({ object, heldSince }: LiveObject, now: number): Victim[] {
    const held = object.metadata.name;
    return [...heldSince].map(([release, since]) => ({
      release,
      held,
      heldForMs: now - since,
      revisions: this.histories.get(release)?.describe(held) ?? '',
    }));
  }
}

export function judge(changes: Change[], attempts: Attempt[], commands: Command[]): Verdict {
  const replay = new Replay(attempts, commands);
  for (const change of changes) replay.apply(change);
  return replay.verdict();
}
