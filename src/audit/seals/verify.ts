/** Says whether a trail is as the guard wrote it. Nothing here does I/O. */
import type { KeyObject } from 'node:crypto';
import { SIGNATURE } from '../../model/names';
import { creationTime, describeObject } from '../../model/objects';
import { plural } from '../../util/text';
import { formatTime } from '../../util/time';
import { type DecisionResource, isSigned } from '../stored-decision';
import {
  chainOf,
  digestOfFirst,
  type Head,
  isContinuedBy,
  type Line,
  lineOf,
  type Page,
  type Seal,
  standingLines,
} from './register';
import { HEAD_NAME, headIn, type PageResource, pagesIn } from './store';

/** All that is needed to verify a trail. It is also the format of an export. */
export interface Evidence {
  v: 1;
  /** In PEM. */
  publicKey?: string;
  pages: PageResource[];
  decisions: DecisionResource[];
  /** The pages that changed while the decisions were read. Only their removals count. */
  laterPages: PageResource[];
  /** Until then, a replica of a version that signs nothing may have stored decisions. */
  unsignedUntil: number;
  /** Whether a version that signs has ever run. */
  hasSigningRun: boolean;
}

export interface Problem {
  type: 'edited' | 'removed' | 'added' | 'register' | 'seal';
  id?: string;
  message: string;
}

export interface Verification {
  problems: Problem[];
  verified: number;
  /** The ids of the decisions that an earlier version stored. */
  unverifiable: string[];
  /** Undefined if there is no register that can be trusted. */
  head: Head | undefined;
}

interface Register {
  head: Head;
  /** Oldest first, and the head last. */
  pages: Page[];
  isWhole: boolean;
}

function registerIn(resources: PageResource[], key: KeyObject | undefined): Register | undefined {
  const resource = resources.findLast(({ metadata }) => metadata.name === HEAD_NAME);
  const head = key && headIn(resource, key);
  if (!head) return undefined;
  const { pages, isWhole } = chainOf(head, pagesIn(resources));
  return { head, pages: [...pages, head], isWhole };
}

function linesOf(register: Register | undefined): Line[] {
  return register?.pages.flatMap((page) => page.lines) ?? [];
}

function registerProblems(register: Register | undefined): Problem[] {
  const problem = (message: string): Problem => ({ type: 'register', message });
  if (!register) return [problem('the register is missing, or is not signed with the key')];
  const breaks = register.head.breaks.map(({ at, cause }) =>
    problem(`at ${formatTime(at)}, the guard found its register ${cause}`),
  );
  return register.isWhole
    ? breaks
    : [...breaks, problem('a page of the register is missing or changed')];
}

/** Someone who has the key can write a new register, but not one that an earlier seal fits. */
function sealProblems(seal: Seal, register: Register, present: Map<string, Line>): Problem[] {
  const { head, pages } = register;
  const problem = (what: string): Problem[] => [
    { type: 'seal', message: `the seal of ${seal.at} ${what}` },
  ];
  if (head.revision < seal.revision) return problem('is newer than the register');
  const page = pages.find(({ number }) => number === seal.page);
  if (!page) return problem('is older than all that the register still has; use a later one');
  if (page.lines.length < seal.lines || digestOfFirst(seal.lines, page) !== seal.digest) {
    return problem('does not fit the register, which has been rewritten');
  }
  const sealed = [
    ...pages.slice(0, pages.indexOf(page)),
    { lines: page.lines.slice(0, seal.lines) },
  ];
  const unexpired = standingLines(sealed.flatMap(({ lines }) => lines)).filter(
    ({ last }) => last + seal.retention > head.at,
  );
  const isThere = (line: Line): boolean => {
    const now = present.get(line.id);
    return now !== undefined && now.digest === line.digest && now.first <= line.first;
  };
  const gone = new Set(unexpired.filter((line) => !isThere(line)).map(({ id }) => id));
  const admitted = head.evicted.reduce((sum, { count }) => sum + count, 0);
  if (gone.size <= admitted) return [];
  const ids = [...gone].slice(0, 10).join(', ');
  return problem(
    `covers ${plural(gone.size, 'decision')} that have gone or changed, such as ${ids}`,
  );
}

function describe({ metadata, spec }: DecisionResource): string {
  return `${metadata.name} (${describeObject(spec.object)})`;
}

function alteredProblem(resource: DecisionResource, isRegistered: boolean): Problem {
  const id = resource.metadata.name;
  if (isRegistered) return { type: 'edited', id, message: `${describe(resource)} was edited` };
  return { type: 'added', id, message: `${describe(resource)} was not stored by the guard` };
}

/** The API server sets the time of creation, so nobody can date a forgery back. */
function predates({ metadata }: DecisionResource, time: number): boolean {
  const hasSignature = metadata.annotations?.[SIGNATURE] !== undefined;
  return !hasSignature && creationTime(metadata) <= time;
}

function unmetProblem({ id, first }: Line, isPresent: boolean): Problem {
  if (!isPresent)
    return { type: 'removed', id, message: `${id}, of ${formatTime(first)}, was removed` };
  const message = `${id} was put back to an earlier state, or removed before a repeat`;
  return { type: 'edited', id, message };
}

interface Sorted {
  /** By id, the decisions that are as they were signed. */
  present: Map<string, Line>;
  unverifiable: string[];
  altered: Problem[];
}

function sortDecisions(
  evidence: Evidence,
  key: KeyObject | undefined,
  register: Register | undefined,
): Sorted {
  const entered = linesOf(register).filter((line) => !line.isRemoved);
  const registered = new Set(entered.map(({ id }) => id));
  const unsignedUntil = Math.max(evidence.unsignedUntil, register?.head.since ?? Infinity);
  const sorted: Sorted = { present: new Map(), unverifiable: [], altered: [] };
  for (const resource of evidence.decisions) {
    const id = resource.metadata.name ?? '';
    if (key && isSigned(resource, key)) sorted.present.set(id, lineOf(resource.spec));
    else if (!registered.has(id) && predates(resource, unsignedUntil)) sorted.unverifiable.push(id);
    else sorted.altered.push(alteredProblem(resource, registered.has(id)));
  }
  return sorted;
}

export function verifyTrail(
  evidence: Evidence,
  key: KeyObject | undefined,
  seal?: Seal,
): Verification {
  const register = registerIn(evidence.pages, key);
  const later = registerIn([...evidence.pages, ...evidence.laterPages], key);
  const { present, unverifiable, altered } = sortDecisions(evidence, key, register);

  const lines = linesOf(register);
  const unmet = standingLines(lines, [...lines, ...linesOf(later)])
    .filter((line) => !isContinuedBy(line, present.get(line.id)))
    .map((line) => unmetProblem(line, present.has(line.id)));
  // A decision gets one problem, and an altered one is not also missing.
  const faulty = new Map([...unmet, ...altered].map((problem) => [problem.id, problem]));

  const isRegisterDue = key !== undefined || evidence.hasSigningRun;
  const problems = [
    ...(isRegisterDue ? registerProblems(register) : []),
    ...faulty.values(),
    ...(seal && later ? sealProblems(seal, later, present) : []),
  ];
  const verified = [...present.keys()].filter((id) => !faulty.has(id)).length;
  return { problems, verified, unverifiable, head: register?.head };
}
