import type { Drafts } from './report';

/** What one family of reports is about. Every replica must make the same drafts of it. */
export interface Subject {
  /** The name of its report in each namespace. */
  readonly name: string;
  /** Whether this replica knows of a change since the last drafts. It costs no request. */
  hasChanged(): boolean | Promise<boolean>;
  /** Undefined while this replica cannot tell what the reports should hold. */
  drafts(): Promise<Drafts | undefined>;
  /** A further wait between two looks, which grows with what a look costs. */
  rest(): number;
}
