/** Looks for trouble with one list of metadata per kind, whatever the number of releases. */
import { ApiError } from '../../kube/api';
import type { ResourceType } from '../../kube/discovery';
import { concernsNamespace, type Finding } from '../../model/finding';
import { objectKey, qualifiedKind } from '../../model/objects';
import { unservedKinds } from '../../sources/helm/model/findings';
import { partyFindings } from '../../sources/ledger-findings';
import { listMarked } from '../../sources/surveyor';
import { mapParallel } from '../../util/parallel';
import { summarise } from '../../util/text';
import type { ClusterView } from '../shared/cluster-view';
import { Simulator } from '../shared/simulator';
import { Leftovers } from './leftovers';
import { MissingObjects } from './missing';
import { ObjectInspector } from './ownership';
import { RolloutWatch } from './rollouts';
import { unfreedVolumes } from './unfreed-volumes';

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
  private readonly leftovers: Leftovers;
  private readonly missing: MissingObjects;
  private readonly findings: Finding[];
  private readonly gaps: string[];
  private readonly forbiddenKinds: string[] = [];

  constructor(
    private readonly view: ClusterView,
    private readonly namespace: string | undefined,
    private readonly rollouts: RolloutWatch,
    private readonly now: number,
  ) {
    const { releases, discovery } = view;
    this.simulator = new Simulator(view, now);
    this.leftovers = new Leftovers(view);
    this.missing = new MissingObjects(view, rollouts, now);
    this.inspector = new ObjectInspector(view, this.simulator, this.leftovers);
    this.findings = unservedKinds(releases, discovery);
    this.gaps = discovery.unavailable.map((version) => `the API ${version} is not answering`);
  }

  async lookAt(type: ResourceType): Promise<void> {
    const namespace = type.namespaced ? this.namespace : undefined;
    const seenKeys = new Set<string>();
    try {
      for await (const target of listMarked(this.view.api, type, namespace)) {
        await this.simulator.learnTenures(target);
        this.findings.push(...this.inspector.findings(target));
        this.leftovers.noteObject(type, target);
        seenKeys.add(objectKey(target.ref));
      }
      this.missing.noteList(type, namespace, seenKeys);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.noteFailure(type, error);
    }
  }

  async result(): Promise<ScanResult> {
    const { namespace } = this;
    const gaps = [...this.gaps];
    if (this.forbiddenKinds.length > 0) {
      gaps.push(`you lack the permission to list ${summarise(this.forbiddenKinds.sort(), 5)}`);
    }
    const all = [
      ...(await partyFindings(this.view, this.now)),
      ...this.findings,
      ...this.inspector.leftBehindFindings(),
      ...(await this.leftovers.findings({ namespace, hasGaps: gaps.length > 0 })),
      ...(await this.missing.findings((party) => this.inspector.isLeftBehind(party))),
    ];
    const { failure } = this.rollouts;
    if (failure) gaps.push(`missing objects could not be confirmed: ${failure}`);
    const wanted = all.filter((one) => !namespace || concernsNamespace(one, namespace));
    wanted.push(...(await unfreedVolumes(this.view.api, namespace, this.now)));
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
  const types = view.discovery.lastingTypes();
  const rollouts = new RolloutWatch(view);
  await rollouts.begin();
  const running = new Scan(view, namespace, rollouts, Date.now());
  let listed = 0;
  await mapParallel(types, PARALLEL_LISTS, async (type) => {
    await running.lookAt(type);
    listed += 1;
    onProgress(`Listed ${listed} of ${types.length} kinds`);
  });
  return running.result();
}
