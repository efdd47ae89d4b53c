import { Command } from 'commander';
import type { AuditEntry } from '../../audit/entry';
import { GUARD } from '../../model/names';
import type { GuardedRequest } from '../../model/request';
import type { Policy } from '../../policy/policy';
import { judge } from '../../rules/judge';
import { answer } from '../../server/response';
import { parseReview } from '../../server/review';
import { partyFindings } from '../../sources/ledger-findings';
import { emptySources, type Sources } from '../../sources/sources';
import { UserError } from '../../util/errors';
import { namespaceName, repeatable, time } from '../shared/options';
import {
  EXIT_FINDINGS,
  type Format,
  outputOption,
  printAside,
  printJson,
  printTable,
} from '../shared/output';
import { loadPolicy } from '../shared/policy-file';
import { loadSaved, readDocuments, readObjects } from './saved';

const MAX_REVIEW_MIB = 32;
const MAX_RECORDS_MIB = 256;

interface CheckOptions {
  policy?: string;
  records?: string[];
  at?: number;
  guardNamespace: string;
  output: Format;
}

async function readRequest(file: string): Promise<GuardedRequest> {
  const documents = await readDocuments(file, MAX_REVIEW_MIB);
  if (documents.length !== 1) {
    const count = documents.length;
    throw new UserError(`${file} must hold one AdmissionReview, and holds ${count} documents`);
  }
  const { request } = parseReview(documents[0]);
  if (request && request.operation !== 'CREATE') return request;
  throw new UserError('the guard judges only the DELETE or UPDATE of an object');
}

/** Loads the saved records, and tells the user of whatever in them may be a surprise. */
async function readSources(paths: string[], policy: Policy, now: number): Promise<Sources> {
  const files = await Promise.all(paths.map((path) => readObjects(path, MAX_RECORDS_MIB)));
  const sources = emptySources(policy);
  const count = await loadSaved(sources, files.flat(), policy.recordOwners, now);
  if (count === 0) {
    const owners = paths.length > 0 ? ` with an owner among ${policy.recordOwners.join(', ')}` : '';
    const cause = `no release record${owners} was given (--records)`;
    printAside(`${cause}, so no release holds or drops anything`);
  }
  for (const { type, message } of await partyFindings(sources, now)) {
    const advice = type === 'stuck' ? '; pass --at to judge at an earlier time' : '';
    printAside(message + advice);
  }
  return sources;
}

function rowOf({ verdict, code, rule, message }: AuditEntry): string[] {
  return [verdict, String(code ?? ''), rule, message];
}

async function runCheck(file: string, options: CheckOptions): Promise<void> {
  const { policy } = await loadPolicy(options.policy);
  const request = await readRequest(file);
  const now = options.at ?? Date.now();
  const { ledger, tools } = await readSources(options.records ?? [], policy, now);

  const knowledge = { policy, tools, ledger, guardNamespace: options.guardNamespace };
  const { response, reports } = answer(judge(knowledge, request, now));
  const decisions = reports.map((report) => report.entry);
  if (options.output === 'json') printJson({ decisions, response });
  else printTable([['VERDICT', 'CODE', 'RULE', 'MESSAGE'], ...decisions.map(rowOf)]);
  if (!response.allowed) process.exitCode = EXIT_FINDINGS;
}

export function checkCommand(): Command {
  return new Command('check')
    .description('judge a saved AdmissionReview, with no cluster')
    .argument('<file>', 'the review, or - for standard input')
    .option('--policy <file>', 'the policy (default: the defaults)')
    .option(
      '--records <file>',
      "Helm's records, as from kubectl get secrets -A -l owner=helm -o json, and any " +
        'Applications, Kustomizations and CRDs; may be repeated',
      repeatable,
    )
    .option('--at <time>', 'judge as of this RFC 3339 time (default: now)', time)
    .option('--guard-namespace <name>', 'where the guard is installed', namespaceName, GUARD)
    .addOption(outputOption('table', 'json'))
    .action(runCheck);
}
