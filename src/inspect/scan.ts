import { qualifiedKind } from '../model/objects';
import { mapParallel } from '../util/parallel';
import { summarise } from '../util/text';
import { type Api, ApiError } from '../kube/api';
import { type Discovery, locate, type ResourceType } from '../kube/discovery';
import { listPages, resourcePath } from '../kube/requests';
import type { Ledger } from '../ledger/ledger';
import { isLeaseOrEvent } from '../rules/scope';
import { concernsNamespace, type Finding, helmCommand } from '../model/finding';
import { releaseFindings } from './ledger-findings';
import { objectFindings } from './object-findings';

export interface ScanResult {
  findings: Finding[];
  /** What could not be looked at. */
  gaps: string[];
}

function unservedKinds(ledger: Ledger, discovery: Discovery): Finding[] {
  return [...ledger.records.histories.values()].flatMap((history): Finding[] => {
    const listed = (history.base ?? history.held.at(-1))?.content?.objects ?? [];
    const retired = new Set(
      listed
        .filter(({ apiVersion, kind }) => discovery.isRetired(apiVersion, kind))
        .map(({ apiVersion, kind }) => `${apiVersion} ${kind}`),
    );
    if (!retired.size) return [];
    const message = `release ${history.release} lists ${summarise([...retired])}, which the cluster no longer serves`;
    return [
      {
        type: 'unserved-kind',
        object: null,
        releases: [history.release],
        message,
        fix: `${helmCommand(history, 'mapkubeapis')}  # a Helm plugin; or install the missing CRD again`,
      },
    ];
  });
}

/** One list of metadata per kind, whatever the number of releases. */
export async function scan(
  api: Api,
  ledger: Ledger,
  discovery: Discovery,
  namespace: string | undefined,
  onProgress: (text: string) => void,
): Promise<ScanResult> {
  const findings = [...releaseFindings(ledger, Date.now()), ...unservedKinds(ledger, discovery)];
  const types = [...discovery.types.values()].filter(
    (type) => type.listable && !isLeaseOrEvent(type),
  );
  const forbidden: string[] = [];
  const gaps = discovery.unavailable.map((apiVersion) => `the API ${apiVersion} is not answering`);
  let done = 0;
  const scanType = async (type: ResourceType): Promise<void> => {
    const path = resourcePath(
      type.apiVersion,
      type.plural,
      type.namespaced ? namespace : undefined,
    );
    for await (const page of listPages(api, path, 500, { metadataOnly: 'list' })) {
      for (const object of page.items) {
        const { ref } = locate(type, object.metadata.namespace ?? '', object.metadata.name ?? '');
        findings.push(...objectFindings(ledger, ref, object, Date.now()));
      }
    }
  };
  await mapParallel(types, 4, async (type) => {
    try {
      await scanType(type);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      // In a scan of one namespace, a tenant is not expected to see the cluster's objects.
      if (error.status === 403 && (type.namespaced || !namespace))
        forbidden.push(qualifiedKind(type));
      else if (error.status !== 403 && error.status !== 404)
        gaps.push(`${qualifiedKind(type)} could not be listed: ${error.message}`);
    }
    onProgress(`Listed ${++done} of ${types.length} kinds`);
  });
  if (forbidden.length)
    gaps.push(`you lack the permission to list ${summarise(forbidden.sort(), 5)}`);
  return {
    findings: findings
      .filter((finding) => !namespace || concernsNamespace(finding, namespace))
      .sort((left, right) =>
        `${left.type} ${left.message}`.localeCompare(`${right.type} ${right.message}`),
      ),
    gaps,
  };
}
