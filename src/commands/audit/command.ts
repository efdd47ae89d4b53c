import { Command, Option } from 'commander';
import {
  followDecisions,
  listDecisions,
  waitForStoring,
  type DecisionFilter,
} from '../../audit/query';
import { listRuns } from '../../audit/runs/store';
import { readEvicted } from '../../audit/seals/store';
import type { StoredDecision } from '../../audit/stored-decision';
import type { Api } from '../../kube/api';
import { Discovery } from '../../kube/discovery';
import { ignoring } from '../../kube/requests';
import { RULES, VERDICTS } from '../../model/decision';
import { qualifiedKind } from '../../model/objects';
import { UserError } from '../../util/errors';
import { DecisionPrinter } from '../shared/decision-output';
import { since } from '../shared/options';
import { EXIT_FINDINGS, outputOption, printAside, printNote, withProgress } from '../shared/output';
import { openSession, withSessionOptions } from '../shared/session';
import { describeEvicted, evictedWithin, unrecordedSpans } from '../shared/trail-account';
import { exportTrail, verify, type VerifyOptions } from './verify';

/** These choose among the decisions, where --verify and --export take all. */
const FILTERS = [
  'since',
  'until',
  'release',
  'user',
  'verdict',
  'rule',
  'object',
  'follow',
  'exitCode',
];

interface AuditOptions extends VerifyOptions, Omit<DecisionFilter, 'object' | 'id'> {
  object?: string;
  follow?: boolean;
  exitCode?: boolean;
  verify?: boolean;
  export?: string;
}

async function objectFilter(api: Api, text: string | undefined): Promise<DecisionFilter['object']> {
  const [kindOrName, name] = text?.split('/') ?? [];
  if (!kindOrName) return undefined;
  if (!name) return { name: kindOrName };
  const discovery = await Discovery.load(api);
  const type = discovery.find(kindOrName);
  // A kind that is no longer served can still be asked about by its name.
  return { kind: type ? qualifiedKind(type) : kindOrName, name };
}

function abortedOnInterrupt(): AbortSignal {
  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopping.abort());
  // A reader such as `head` has left.
  process.stdout.once('error', () => stopping.abort());
  return stopping.signal;
}

async function listWithProgress(
  api: Api,
  guardNamespace: string,
  filter: DecisionFilter,
): Promise<StoredDecision[]> {
  const listed = await withProgress((progress) =>
    listDecisions(api, guardNamespace, filter, (read) => progress(`Read ${read} decisions`)),
  );
  return listed.decisions;
}

function nothingFound({ namespace }: DecisionFilter): string {
  if (!namespace) return 'No decisions found.';
  return `No decisions found in namespace ${namespace}; -A looks in all.`;
}

/** An empty span matches nothing, which a pipeline would take for good news. */
function checkSpan({ since: start = -Infinity, until = Infinity }: AuditOptions): void {
  if (start >= until) throw new UserError('--until must be later than --since');
}

async function explainSilence(
  api: Api,
  guardNamespace: string,
  filter: DecisionFilter,
): Promise<void> {
  const record = await ignoring([403], listRuns(api, guardNamespace));
  if (record) unrecordedSpans(record.runs, filter, Date.now()).forEach(printAside);
  else printAside('you may not read when the guard ran, so some times may not be recorded');
  const evicted = (await ignoring([403], readEvicted(api, guardNamespace))) ?? [];
  evictedWithin(evicted, filter).map(describeEvicted).forEach(printAside);
}

async function list(id: string | undefined, options: AuditOptions): Promise<void> {
  checkSpan(options);
  const { api, namespace, guardNamespace } = await openSession(options);
  // An id names one decision, whichever namespace it is about.
  const looksEverywhere = options.allNamespaces || Boolean(id);
  const filter = {
    ...options,
    id,
    namespace: looksEverywhere ? undefined : namespace,
    object: await objectFilter(api, options.object),
  };
  const printer = new DecisionPrinter(options.output);
  const show = (decisions: StoredDecision[]): void => printer.print(decisions);
  if (options.follow) {
    await followDecisions(api, guardNamespace, filter, show, abortedOnInterrupt());
  } else {
    if (options.exitCode) await waitForStoring(filter);
    show(await listWithProgress(api, guardNamespace, filter));
  }
  printer.end();
  if (!id && !options.follow) await explainSilence(api, guardNamespace, filter);
  if (printer.count === 0) printNote(nothingFound(filter));
  else if (options.exitCode) process.exitCode = EXIT_FINDINGS;
}

function audit(id: string | undefined, options: AuditOptions): Promise<void> {
  if (!options.verify && options.export === undefined) return list(id, options);
  if (id) throw new UserError('--verify and --export are about the whole trail, so give no id');
  return options.export === undefined ? verify(options) : exportTrail(options.export, options);
}

function verifyOption(flags: string, description: string): Option {
  return new Option(flags, description).implies({ verify: true }).conflicts([...FILTERS, 'export']);
}

export function auditCommand(): Command {
  return withSessionOptions(new Command('audit'))
    .description('show who tried what, when, and what the guard did')
    .argument('[id]', 'the id from a message, such as rg-0123456789abcdef')
    .option('-A, --all-namespaces', 'every namespace')
    .option('--since <when>', 'a duration such as 2h or 7d, a date, or an RFC 3339 time', since)
    .option('--until <when>', 'only what happened before then; written like --since', since)
    .option('--release <name>', 'an owner, actor or holder, as NAME or NAMESPACE/NAME')
    .option('--user <name>', 'the user who made the request')
    .addOption(new Option('--verdict <verdict>', 'what the guard did').choices(VERDICTS))
    .addOption(new Option('--rule <rule>', 'the rule that decided').choices(RULES))
    .option('--object <kind/name>', 'the object, as KIND/NAME or NAME')
    .option('--exit-code', 'wait for the latest decisions to be stored, and exit with 1 on a match')
    .addOption(
      new Option('-f, --follow', 'go on printing new decisions and repeats').conflicts([
        'exitCode',
        'until',
      ]),
    )
    .addOption(
      verifyOption('--verify', 'exit with 1 if anyone has edited, removed or added a decision'),
    )
    .addOption(verifyOption('--seal <file>', 'verify against a seal that you kept'))
    .addOption(verifyOption('--public-key <file>', 'verify against the public key that you kept'))
    .addOption(verifyOption('--from <file>', 'verify an export, with no cluster'))
    .addOption(
      new Option('--export <file>', 'write the whole trail, with its signatures').conflicts(
        FILTERS,
      ),
    )
    .addOption(outputOption('table', 'json', 'ndjson', 'csv'))
    .action(audit);
}
