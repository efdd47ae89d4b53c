/** The findings that Helm's records give by themselves. */
import type { Discovery } from '../../../kube/discovery';
import type { Finding } from '../../../model/finding';
import type { ProblemCode } from '../../../model/inventory';
import { kubectlTarget, type ObjectRef } from '../../../model/objects';
import { describeParty, describeStorage, type Party, type PartyName } from '../../../model/party';
import { addToGroup } from '../../../util/groups';
import { summarise } from '../../../util/text';
import { DAY, formatAge } from '../../../util/time';
import { forEachInTurns } from '../../../util/turns';
import { RAISE_MEMORY_LIMIT } from '../../room';
import { everDeployed, recordRef } from '../format/record';
import { helmCommand } from '../tool';
import { type History, ROLLBACK_WINDOW } from './history';
import type { Releases } from './releases';
import { baseOf, type Revision, sinceLastInstall } from './revisions';

const ROLLBACKS_IN_A_LOOP = 3;

/** `trouble` ends a sentence that begins with the release. */
function about(party: Party, type: Finding['type'], trouble: string, fix: string): Finding {
  const message = `${describeParty(party)} ${trouble}`;
  return { type, object: null, releases: [party.name], message, fix };
}

function stuck({ party, inFlight, base }: History, now: number): Finding[] {
  if (!inFlight || now < inFlight.until) return [];
  const { status, writtenAt } = inFlight.revision.header;
  const fix =
    base && inFlight.verb !== 'uninstall'
      ? helmCommand(party, 'rollback', String(base.header.version))
      : helmCommand(party, 'uninstall');
  return [about(party, 'stuck', `has been ${status} for ${formatAge(now - writtenAt)}`, fix)];
}

function rollbackLoop(history: History, now: number): Finding[] {
  const recent = history.rollbackWindow().filter(({ header }) => now - header.createdAt < DAY);
  const rollbacks = recent.filter((revision) => revision.isRollback).length;
  if (rollbacks < ROLLBACKS_IN_A_LOOP) return [];
  const trouble = `rolled back ${rollbacks} times in its last ${ROLLBACK_WINDOW} revisions`;
  const command = helmCommand(history.party, 'history');
  const fix = `${command}  # shows the error that its controller keeps meeting`;
  return [about(history.party, 'rollback-loop', trouble, fix)];
}

function isFailedRollback({ header, isRollback }: Revision): boolean {
  return isRollback === true && !everDeployed(header);
}

/**
 * Helm 3 cannot roll back to a revision that lists an object which was kept meanwhile. The fix
 * names its revision, because a bare `helm rollback` goes to the previous one: the broken one.
 */
function rollbackFailed({ party, latest, revisions }: History): Finding[] {
  if (latest?.header.status !== 'failed' || !isFailedRollback(latest)) return [];
  const installed = sinceLastInstall(revisions);
  const broken = installed.findLast((revision) => !isFailedRollback(revision));
  if (!broken) return [];
  const good = baseOf(installed.slice(0, installed.indexOf(broken)));
  const trouble = `failed to roll back, so revision ${broken.header.version} is still live`;
  const onConflict = 'if Helm 4 reports a conflict, add --force-conflicts';
  const fix = good
    ? `${helmCommand(party, 'rollback', String(good.header.version))}  # ${onConflict}`
    : `${helmCommand(party, 'upgrade', 'CHART')}  # no good revision is stored`;
  return [about(party, 'rollback-failed', trouble, fix)];
}

/** A record that Helm can still read is never to be deleted. */
function fixFor(code: ProblemCode, party: Party, record: ObjectRef): string {
  const upgrade = helmCommand(party, 'upgrade', 'CHART');
  const remove = `kubectl delete ${kubectlTarget(record)}`;
  const fixes: Record<ProblemCode, string> = {
    corrupt: `${remove}  # keep a copy first; the release's objects stay`,
    incomplete: `${remove}  # only if it stays so; keep a copy first`,
    'odd-yaml': `${upgrade}  # with that document in plain YAML`,
    'over-limit': `${upgrade}  # with a chart within docs/limits.md`,
    'no-room': `helm list --all -n ${record.namespace}  # uninstall or move some of these`,
    'no-memory': RAISE_MEMORY_LIMIT,
  };
  return fixes[code];
}

function unreadable({ party, revisions }: History): Finding[] {
  return revisions.flatMap(({ header, content }): Finding[] => {
    if (!content?.problem) return [];
    const { code, message: cause } = content.problem;
    const object = recordRef(header);
    const revision = `revision ${header.version} of ${describeParty(party)}`;
    const message = `${revision} cannot be read: ${cause}`;
    const fix = fixFor(code, party, object);
    return [{ type: 'unreadable', object, releases: [party.name], message, fix }];
  });
}

function lastWrite({ latest }: History): number {
  return latest?.header.writtenAt ?? 0;
}

/** Helm cannot tell twins' objects apart, since both write the same marks. */
function twins(namesakes: History[]): Finding[] {
  const holding = namesakes.filter(({ held }) => held.length > 0);
  const [oldest, other] = holding.sort((left, right) => lastWrite(left) - lastWrite(right));
  if (!oldest || !other) return [];
  const places = holding.map(({ party }) => describeStorage(party));
  const trouble = `has ${holding.length} histories, stored as ${places.join(' and as ')}`;
  const command = helmCommand(oldest.party, 'uninstall', '--no-hooks');
  const fix = `${command}  # if this older one is unused, and the guard enforces`;
  return [about(oldest.party, 'twins', trouble, fix)];
}

export async function releaseFindings(releases: Releases, now: number): Promise<Finding[]> {
  const findings: Finding[] = [];
  const byName = new Map<PartyName, History[]>();
  await forEachInTurns(releases.all(), (history) => {
    addToGroup(byName, history.party.name, history);
    findings.push(
      ...stuck(history, now),
      ...rollbackFailed(history),
      ...rollbackLoop(history, now),
      ...unreadable(history),
    );
  });
  await forEachInTurns(byName.values(), (namesakes) => findings.push(...twins(namesakes)));
  return findings;
}

/** Helm cannot upgrade or uninstall a release that lists an API version which is gone. */
export function unservedKinds(releases: Releases, discovery: Discovery): Finding[] {
  return releases.all().flatMap(({ party, base, held }) => {
    const listed = (base ?? held.at(-1))?.content?.objects ?? [];
    const retired = listed
      .filter(({ apiVersion, kind }) => discovery.isRetired(apiVersion, kind))
      .map(({ apiVersion, kind }) => `${apiVersion} ${kind}`);
    if (retired.length === 0) return [];
    const trouble = `lists ${summarise([...new Set(retired)])}, which the cluster no longer serves`;
    const command = helmCommand(party, 'mapkubeapis');
    const fix = `${command}  # a Helm plugin; or install the missing CRD again`;
    return [about(party, 'unserved-kind', trouble, fix)];
  });
}
