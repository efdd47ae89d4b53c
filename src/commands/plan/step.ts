import type { ObjectRef } from '../../model/objects';

/** What a pipeline can choose to fail on. None of them is a conflict. */
export const CONCERNS = ['loss', 'selector', 'stray', 'stumble'] as const;
export type Concern = (typeof CONCERNS)[number];

/** A kind that could not be listed, or an API version that did not say which kinds it has. */
export interface Unlisted {
  kind: string;
  why: string;
}

/** What would go along with a Namespace or CRD. */
export interface StepContents {
  objects: ObjectRef[];
  unlisted: Unlisted[];
}

/** What `release-guard plan -o json` prints. */
export interface PlanStep {
  action: 'stop' | 'delete' | 'keep' | 'leave' | 'take' | 'adopt' | 'fail' | 'stray';
  object: ObjectRef;
  conflict: boolean;
  /** The guard's rule, for a delete. */
  rule: string | null;
  message: string;
  /** It finishes a transfer, and the user has asked that this be no conflict. */
  accepted: boolean;
  concerns: Concern[];
  /** How Helm would stumble on the object, and the way on. */
  warnings: string[];
  contents: StepContents | null;
  /** The volumes that would be retained after the delete, and for how long. */
  grace: { volume: string; seconds: number }[];
}

export function newStep(action: PlanStep['action'], object: ObjectRef, message: string): PlanStep {
  return {
    action,
    object,
    conflict: false,
    rule: null,
    message,
    accepted: false,
    concerns: [],
    warnings: [],
    contents: null,
    grace: [],
  };
}

export function isPrevented({ action }: PlanStep): boolean {
  return action === 'keep' || action === 'stop';
}

export function withConcern(step: PlanStep, concern: Concern): PlanStep {
  return { ...step, concerns: [...step.concerns, concern] };
}

export function withRemark(step: PlanStep, remark: string): PlanStep {
  return { ...step, message: `${step.message}; ${remark}` };
}
