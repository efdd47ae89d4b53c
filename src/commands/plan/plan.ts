/** Says what a Helm operation would delete and take, and what the guard would make of that. */
import { qualifiedKind } from '../../model/objects';
import { type Change, rehearse } from './rehearsal';
import type { NamedRelease } from '../shared/helm/release-lookup';
import { summarise } from '../../util/text';
import type { ClusterView } from '../shared/cluster-view';
import { whyUnguarded } from '../shared/enforcement';
import { IMAGINARY_USER, Simulator } from '../shared/simulator';
import { acceptTransfers } from './acceptance';
import { applySteps } from './applies';
import { planClaims } from './claims';
import { planDeletes } from './deletes';
import type { Planning } from './planning';
import { isPrevented, type PlanStep } from './step';
import { straySteps } from './strays';
import { warnOfDrop } from './stumbles';

export interface Plan {
  steps: PlanStep[];
  /** What the plan could not check, or finds doubtful. */
  notes: string[];
  /** Why what is shown as kept would be deleted after all. */
  unguarded: string | undefined;
}

function noteUnservedKinds(planning: Planning): void {
  const { view, change, rehearsal } = planning;
  const listed = change.kind === 'uninstall' ? rehearsal.previous : rehearsal.applied;
  const unserved = listed.filter((ref) => !view.discovery.typeOf(ref)).map(qualifiedKind);
  if (unserved.length === 0) return;
  const advice = 'check the spelling, unless the chart brings the CRD';
  planning.onNote(`the cluster serves no ${summarise([...new Set(unserved)])}; ${advice}`);
}

export async function plan(
  view: ClusterView,
  release: NamedRelease,
  change: Change,
  now: number,
  options: { acceptTransfers?: boolean } = {},
): Promise<Plan> {
  // The server reads a release's past whenever one of its operations is unfinished.
  await view.pastReader.read([release.party]);
  const rehearsal = await rehearse(view, release, change, { user: IMAGINARY_USER, now });
  const notes: string[] = [];
  const onNote = (text: string): void => void notes.push(text);
  const planning = { view, simulator: new Simulator(view, now), change, rehearsal, onNote };
  noteUnservedKinds(planning);

  const predicted = await planDeletes(planning);
  const judged = options.acceptTransfers ? await acceptTransfers(planning, predicted) : predicted;
  const { deletes, cascades } = await planClaims(planning, judged);
  const planned = [...deletes.map(({ step }) => step), ...cascades];
  const whyUnguardedIn = async (some: PlanStep[]): Promise<string | undefined> => {
    const objects = some.map(({ object }) => object);
    return objects.length > 0 ? whyUnguarded(view, objects) : undefined;
  };
  const unguarded = await whyUnguardedIn(
    planned.filter((one) => isPrevented(one) || one.grace.length > 0),
  );
  const isLeftUnguarded = await whyUnguardedIn(planned.filter(({ action }) => action === 'leave'));
  const isGuarded = ({ action }: PlanStep): boolean =>
    !(action === 'leave' ? isLeftUnguarded : unguarded);
  const steps = [
    ...deletes.map((one) => warnOfDrop(planning, one, isGuarded(one.step))),
    ...cascades,
    ...(await applySteps(planning)),
    ...(await straySteps(planning)),
  ];
  return { steps, notes, unguarded };
}
