import { Command } from 'commander';
import yaml from 'js-yaml';
import { evaluate } from '../../webhook/guard';
import { respond } from '../../webhook/response';
import { parseReview } from '../../webhook/review';
import { UserError } from '../../util/errors';
import { readTextFile } from '../../util/files';
import { parseJson } from '../../util/json';
import { GUARD } from '../../model/names';
import { isMapping, type KubeObject } from '../../model/objects';
import { metadataFlaw } from '../../model/shape';
import { Ledger } from '../../ledger/ledger';
import { loadSavedRecords } from '../../sources/saved';
import { loadPolicy } from '../../policy/parse';
import { releaseFindings } from '../../inspect/ledger-findings';
import { namespaceName, repeatable, time } from '../options';
import {
  EXIT_FINDINGS,
  type Format,
  outputOption,
  printJson,
  printLines,
  printNote,
  Table,
} from '../output';

const MAX_REVIEW_MIB = 32;
const MAX_RECORDS_MIB = 256;

interface CheckOptions {
  policy?: string;
  records?: string[];
  at?: number;
  guardNamespace: string;
  output: Format;
}

async function readDocuments(path: string, maxMiB: number): Promise<unknown[]> {
  const text = await readTextFile(path, maxMiB);
  try {
    const json = parseJson(text);
    return json === undefined
      ? yaml
          .loadAll(text, null, { schema: yaml.CORE_SCHEMA })
          .filter((document) => document !== null)
      : [json];
  } catch (error) {
    // The parser's own message quotes the file, which may hold a Secret.
    throw new UserError(
      `${path} is neither JSON nor YAML: see its line ${((error as yaml.YAMLException).mark?.line ?? 0) + 1}`,
    );
  }
}

async function readRecords(path: string): Promise<KubeObject[]> {
  const documents = await readDocuments(path, MAX_RECORDS_MIB);
  const items = documents
    .flat()
    .flatMap((document) =>
      isMapping(document) && Array.isArray(document.items)
        ? (document.items as unknown[])
        : [document],
    );
  for (const item of items) {
    const flaw = metadataFlaw(isMapping(item) ? item.metadata : undefined);
    if (flaw)
      throw new UserError(
        `${path} must hold Secrets or ConfigMaps as kubectl get prints them: ${flaw.field} must be ${flaw.expected}`,
      );
  }
  return items as KubeObject[];
}

/** Loads the saved release records, and notes what in them may surprise the user. */
async function fillLedger(ledger: Ledger, paths: string[], now: number): Promise<void> {
  const records = (await Promise.all(paths.map(readRecords))).flat();
  if (!(await loadSavedRecords(ledger, records, now)))
    printNote(
      'Note: no release record was given (--records), so no release holds or drops anything.',
    );
  for (const { type, message } of releaseFindings(ledger, now)) {
    const advice = type === 'stuck' ? '; pass --at to judge at an earlier time' : '';
    printNote(`Note: ${message}${advice}.`);
  }
}

async function check(file: string, options: CheckOptions): Promise<void> {
  const { policy } = await loadPolicy(options.policy);
  const documents = await readDocuments(file, MAX_REVIEW_MIB);
  if (documents.length !== 1)
    throw new UserError(
      `${file} must hold one AdmissionReview, and holds ${documents.length} documents`,
    );
  const { request } = parseReview(documents[0]);
  if (!request || request.operation === 'CREATE')
    throw new UserError('the guard judges only the DELETE or UPDATE of an object');
  const now = options.at ?? Date.now();
  const ledger = new Ledger(policy);
  await fillLedger(ledger, options.records ?? [], now);

  const outcomes = evaluate(
    { policy, ledger, guardNamespace: options.guardNamespace },
    request,
    now,
  );
  const response = respond(request, outcomes);
  const decisions = outcomes.map((outcome) => outcome.entry);
  if (options.output === 'json') printJson({ decisions, response });
  else
    printLines(
      new Table().lines([
        ['VERDICT', 'CODE', 'RULE', 'MESSAGE'],
        ...decisions.map(({ verdict, code, rule, message }) => [
          verdict,
          String(code ?? ''),
          rule,
          message,
        ]),
      ]),
    );
  if (!response.allowed) process.exitCode = EXIT_FINDINGS;
}

export function checkCommand(): Command {
  return new Command('check')
    .description('judge a saved AdmissionReview, with no cluster')
    .argument('<file>', 'the review, or - for standard input')
    .option('--policy <file>', 'the policy (default: the defaults)')
    .option(
      '--records <file>',
      "Helm's records, from kubectl get secrets -A -l owner=helm -o json; may be repeated",
      repeatable,
    )
    .option('--at <time>', 'judge as of this RFC 3339 time (default: now)', time)
    .option('--guard-namespace <name>', 'where the guard is installed', namespaceName, GUARD)
    .addOption(outputOption('table', 'json'))
    .action(check);
}
