/**
 * Turns a release's history into its inventory. The example at the top of history.ts gives:
 *
 *     object   hold                               revision 4's drop   revision 3's drop
 *     web      yes                                possible            possible
 *     db       paused until revision 4 is stale   certain             possible
 *     queue    yes                                possible            expected
 *     cache    no                                 possible            possible
 */
import {
  type Drop,
  type Hold,
  type Inventory,
  type Item,
  type ManifestFinalizers,
  PLAIN_HOLD,
} from '../../../model/inventory';
import type { Scopes } from '../../../model/scopes';
import {
  caveatsOf,
  expectedDrop,
  isBlind,
  isReadWhole,
  isSureToGoOn,
  possibleDrop,
  prunes,
  undeployedSince,
} from './drops';
import type { History } from './history';
import { type Mentions, mentionsIn, tenureOf } from './mentions';
import type { Operation } from './operations';
import type { Revision } from './revisions';

const NONE: readonly never[] = [];

function finalizersIn({ listings }: Mentions, revisions: Revision[]): string[] {
  const chosen = listings.filter(({ revision }) => revisions.includes(revision));
  return chosen.flatMap(({ listed }) => listed.finalizers ?? []);
}

class InventoryMaker {
  /** The operation in flight, if nothing but a failure can stop it. */
  private readonly sureOperation: Operation | undefined;
  private readonly possibleDrops: { operation: Operation; drop: Drop }[];
  /** Most of a release's objects came together, and can share one. */
  private readonly tenures = new Map<string, Item['tenure']>();

  constructor(private readonly history: History) {
    this.sureOperation = history.operations.find(isSureToGoOn);
    this.possibleDrops = history.operations.map((operation) => ({
      operation,
      drop: { ...possibleDrop(operation), caveats: caveatsOf(history.party, operation) },
    }));
  }

  item(mentions: Mentions): Item {
    const drops = this.drops(mentions);
    const everywhere = [...mentions.listings, ...mentions.hooks];
    const ownTrackers = everywhere.flatMap(({ listed }) => listed.trackers ?? []);
    return {
      party: this.history.party,
      object: mentions.object,
      hold: this.hold(mentions),
      drops: drops.length > 0 ? drops : NONE,
      hook: this.hook(mentions),
      undeployedSince: undeployedSince(this.history, mentions),
      ownTrackers: ownTrackers.length > 0 ? ownTrackers : NONE,
      finalizers: this.finalizers(mentions),
      tenure: this.tenure(mentions),
    };
  }

  /** A release needs its records until it is uninstalled, or surely on its way there. */
  storageHold(): Hold | undefined {
    if (this.history.held.length === 0) return undefined;
    if (this.sureOperation?.verb !== 'uninstall') return PLAIN_HOLD;
    return { needsMarks: false, pausedUntil: this.sureOperation.until };
  }

  blindDrops(): Drop[] {
    return this.possibleDrops
      .filter(({ operation }) => isBlind(operation))
      .map(({ operation, drop }) => ({ ...drop, until: operation.until }));
  }

  private tenure(mentions: Mentions): Item['tenure'] {
    const tenure = tenureOf(this.history, mentions);
    if (!tenure) return undefined;
    const key = `${tenure.since} ${tenure.perhapsSince}`;
    if (!this.tenures.has(key)) this.tenures.set(key, tenure);
    return this.tenures.get(key);
  }

  private drops(mentions: Mentions): Drop[] {
    return this.possibleDrops.map(
      ({ operation, drop }) =>
        expectedDrop(this.history, operation, drop, operation === this.sureOperation, mentions) ??
        drop,
    );
  }

  private hold(mentions: Mentions): Hold | undefined {
    const { held, base } = this.history;
    const through = mentions.listings.filter(({ revision }) => held.includes(revision));
    if (through.length === 0) return undefined;
    // An install that failed may have stopped at this very object, because another release had it.
    const hasFailed = through.every(({ revision }) => revision.header.status === 'failed');
    const needsMarks = !base && hasFailed;
    const sure = this.sureOperation;
    const isPaused = sure !== undefined && (sure.verb === 'uninstall' || prunes(sure, mentions));
    if (!hasFailed && !isPaused) return PLAIN_HOLD;
    const hold = { needsMarks, pausedUntil: isPaused ? sure.until : 0 };
    const lastTries = through.map(({ revision }) => revision.header.writtenAt);
    return hasFailed ? { ...hold, failedAt: Math.max(...lastTries) } : hold;
  }

  /** Helm makes room for a test, and for the first pre-delete hook, before it writes any record. */
  private hook({ hooks }: Mentions): Item['hook'] {
    if (hooks.length === 0) return undefined;
    const current = hooks.filter(({ revision }) => revision === this.history.latest);
    const events = current.flatMap(({ listed }) => listed.events);
    return events.includes('test') || events.includes('pre-delete') ? 'unannounced' : 'announced';
  }

  private finalizers(mentions: Mentions): ManifestFinalizers | undefined {
    const listed = mentions.listings.flatMap((mention) => mention.listed.finalizers ?? []);
    if (listed.length === 0) return undefined;
    const { inFlight } = this.history;
    if (!inFlight || !isReadWhole(inFlight.revision)) {
      return { listed, retired: NONE, retiringUntil: 0 };
    }
    // An uninstall's hooks may take the chart's finalizers off, so that its deletes can finish.
    const wanted = inFlight.verb === 'uninstall' ? [] : finalizersIn(mentions, [inFlight.revision]);
    const retired = listed.filter((finalizer) => !wanted.includes(finalizer));
    return { listed, retired, retiringUntil: inFlight.until };
  }
}

export function inventoryOf(history: History, scopes: Scopes): Inventory {
  const maker = new InventoryMaker(history);
  return {
    party: history.party,
    items: mentionsIn(history, scopes).map((mentions) => maker.item(mentions)),
    storageHold: maker.storageHold(),
    blindDrops: maker.blindDrops(),
  };
}
