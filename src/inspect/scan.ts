/** Looks for trouble with one list of metadata per kind, whatever the number of releases. */
import { ApiError } from '../kube/api';
import { locate, type ResourceType } from '../kube/discovery';
import { listPages, resourcePath } from '../kube/requests';
import { concernsNamespace, type Finding } from '../model/finding';
import { isLeaseOrEvent, qualifiedKind } from '../model/objects';
import { unservedKinds } from '../sources/helm/findings';
import { withMarks } from '../sources/marks';
import { stateFindings } from '../sources/sources';
import { mapParallel } from '../util/parallel';
import { summarise } from '../util/text';
import type { ClusterView } from './cluster-view';
import { ObjectInspector } from './object-findings';
import { Simulator } from './simulator';

const PAGE_SIZE = 500;
const PARALLEL_LISTS = 4;

export interface ScanResult {
  findings: Finding[];
  /** What could not be looked at. */
  gaps: string[];
}

function compareFindings(left: Finding, right: Finding): number {
  return `${left.type} ${left.message}`.localeCompare(`${right.type} ${right.message}`);
}

class Scan {
  private readonly simulator: Simulator;
  private readonly inspector: ObjectInspector;
  private readonly findings: Finding[];
  private readonly gaps: string[];
  private readonly forbiddenKinds: string[] = [];

  constructor(
    private readonly view: ClusterView,
    private readonly namespace: string | undefined,
    now: number,
  ) {
    const { releases, discovery } = view;
    this.simulator = new Simulator(view, now);
    this.inspector = new ObjectInspector(view, this.simulator);
    this.findings = [...stateFindings(view, now), ...unservedKinds(releases, discovery)];
    this.gaps = discovery.unavailable.map((version) => `the API ${version} is not answering`);
  }

  async lookAt(type: ResourceType): Promise<void> {
    const namespace = type.namespaced ? this.namespace : undefined;
    const path = resourcePath(type.apiVersion, type.plural, namespace);
    const pages = listPages(this.view.api, path, PAGE_SIZE, { metadataOnly: 'list' });
    try {
      for await (const page of pages) {
        for (const object of page.items) {
          const { ref } = locate(type, object.metadata.namespace ?? '', object.metadata.name ?? '');
          const target = withMarks(ref, object);
          await this.simulator.learnTenures(target);
          this.findings.push(...this.inspector.findings(target));
        }
      }
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.noteFailure(type, error);
    }
  }

  result(): ScanResult {
    const { namespace } = this;
    const gaps = [...this.gaps];
    if (this.forbiddenKinds.length > 0) {
      gaps.push(`you lack the permission to list ${summarise(this.forbiddenKinds.sort(), 5)}`);
    }
    const all = [...this.findings, ...this.inspector.leftBehindFindings()];
    const wanted = all.filter((one) => !namespace || concernsNamespace(one, namespace));
    return { findings: wanted.sort(compareFindings), gaps };
  }

  private noteFailure(type: ResourceType, error: ApiError): void {
    const kind = qualifiedKind(type);
    if (error.status === 403) {
      // In a scan of one namespace, a tenant is not expected to see the cluster's objects.
      if (type.namespaced || !this.namespace) this.forbiddenKinds.push(kind);
    } else if (error.status !== 404) {
      this.gaps.push(`${kind} could not be listed: ${error.message}`);
    }
  }
}

export async function scan(
  view: ClusterView,
  namespace: string | undefined,
  onProgress: (text: string) => void,
): Promise<ScanResult> {
  const served = [...view.discovery.types.values()];
  const types = served.filter((type) => type.listable && !isLeaseOrEvent(type));
  const running = new Scan(view, namespace, Date.now());
  let listed = 0;
  await mapParallel(types, PARALLEL_LISTS, async (type) => {
    await running.lookAt(type);
    listed += 1;
    onProgress(`Listed ${listed} of ${types.length} kinds`);
  });
  return running.result();
}
