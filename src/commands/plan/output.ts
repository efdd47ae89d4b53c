/** How a plan is shown to a person. */
import type { Plan } from './plan';
import { type Concern, isPrevented, type PlanStep, type StepContents } from './step';
import { describeObject } from '../../model/objects';
import { groupBy } from '../../util/groups';
import { plural, summarise } from '../../util/text';
import { printNote, printTable } from '../shared/output';

/** Of each kind in a Namespace or CRD, so that a thousand Secrets cannot hide one claim. */
const SHOWN_PER_KIND = 10;
const SHOWN_UNLISTED = 5;

function contentsRows({ objects, unlisted }: StepContents, container: string): string[][] {
  const listed = [...groupBy(objects, ({ kind }) => kind)].flatMap(([kind, refs]) => {
    const shown = refs.slice(0, SHOWN_PER_KIND);
    const rows = shown.map((ref) => [
      '  with',
      describeObject(ref),
      `it would go with ${container}`,
    ]);
    const rest = refs.length - shown.length;
    return rest > 0 ? [...rows, ['  with', `${kind}: ${rest} more`, '-o json lists all']] : rows;
  });
  const unknown = [...groupBy(unlisted, ({ why }) => why)].map(([why, group]) => {
    const kinds = summarise(
      group.map(({ kind }) => kind),
      SHOWN_UNLISTED,
    );
    return ['  with', 'perhaps more', `${kinds} could not be listed: ${why}`];
  });
  return [...listed, ...unknown];
}

function rowsOf(step: PlanStep): string[][] {
  const { action, object, message, concerns, contents } = step;
  const stakes = isPrevented(step) ? 'STATE KEPT: ' : 'LOSS OF STATE: ';
  const why = concerns.includes('loss') ? stakes + message : message;
  const name = describeObject(object);
  return [[action, name, why], ...(contents ? contentsRows(contents, name) : [])];
}

export function printSteps(steps: PlanStep[]): void {
  if (steps.length > 0) printTable([['ACTION', 'OBJECT', 'WHY'], ...steps.flatMap(rowsOf)]);
}

export function printWarnings({ steps, unguarded }: Plan): void {
  const all = steps.flatMap(({ object, warnings }) => warnings.map((text) => ({ object, text })));
  for (const [text, group] of groupBy(all, (warning) => warning.text)) {
    printNote(`WARNING: ${summarise(group.map(({ object }) => describeObject(object)))}: ${text}`);
  }
  if (unguarded) printNote(`WARNING: ${unguarded}, so what is shown as kept would be DELETED.`);
}

function describeLosses({ steps, unguarded }: Plan): string | undefined {
  const losses = steps.filter(({ concerns }) => concerns.includes('loss'));
  if (losses.length === 0) return undefined;
  const total = losses.length === 1 ? '1 loss of state' : `${losses.length} losses of state`;
  const prevented = unguarded ? 0 : losses.filter(isPrevented).length;
  return prevented > 0 ? `${total} (the guard would prevent ${prevented})` : total;
}

/** The last line. */
export function summaryOf(plan: Plan): string {
  const { steps } = plan;
  if (steps.length === 0) return 'Nothing would be deleted or taken.';
  const counted = (count: number, noun: string): string | undefined =>
    count > 0 ? plural(count, noun) : undefined;
  const countOf = (concern: Concern): number =>
    steps.filter(({ concerns }) => concerns.includes(concern)).length;
  const parts = [
    plural(steps.filter(({ conflict }) => conflict).length, 'conflict'),
    describeLosses(plan),
    counted(countOf('selector'), 'immutable selector'),
    counted(countOf('stray'), 'stray object'),
    counted(steps.filter(({ accepted }) => accepted).length, 'accepted transfer'),
  ];
  return `${parts.filter(Boolean).join(', ')}.`;
}
