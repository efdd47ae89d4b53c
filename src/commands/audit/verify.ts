/** `audit --verify` and `audit --export`. Both are about the whole trail. */
import type { KeyObject } from 'node:crypto';
import * as v from 'valibot';
import { parseEvidence, parsePublicKey, readEvidence } from '../../audit/seals/evidence';
import { type Seal, SEAL } from '../../audit/seals/register';
import { type Evidence, type Verification, verifyTrail } from '../../audit/seals/verify';
import { UserError } from '../../util/errors';
import { readTextFile, writeTextFile } from '../../util/files';
import { parseJson } from '../../util/json';
import { plural } from '../../util/text';
import { describeEvicted, describeVerification } from '../shared/trail-account';
import { EXIT_FINDINGS, type Format, printJson, printLines, withProgress } from '../shared/output';
import { openSession, type SessionOptions } from '../shared/session';

const MAX_EXPORT_MIB = 400;

export interface VerifyOptions extends SessionOptions {
  from?: string;
  seal?: string;
  publicKey?: string;
  output: Format;
}

async function readFromCluster(options: SessionOptions): Promise<Evidence> {
  const { api, guardNamespace } = await openSession(options);
  return withProgress((progress) =>
    readEvidence(api, guardNamespace, (read) => progress(`Read ${read} decisions`)),
  );
}

async function readTrail({ from, ...options }: VerifyOptions): Promise<Evidence> {
  if (from === undefined) return readFromCluster(options);
  return parseEvidence(await readTextFile(from, MAX_EXPORT_MIB), from);
}

/** The file is a line of the log, a notification, or the seal by itself. */
async function readSeal(file: string): Promise<Seal> {
  const text = await readTextFile(file, 1);
  const outer = parseJson(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1));
  const seal = [outer, (outer as { data?: unknown } | undefined)?.data].find((one) =>
    v.is(SEAL, one),
  );
  if (seal && parsePublicKey(seal.publicKey)) return seal;
  throw new UserError(
    `${file} must hold one seal: a log line with "msg":"seal", or a notification`,
  );
}

async function readKey(file: string): Promise<KeyObject> {
  const key = parsePublicKey(await readTextFile(file, 1));
  if (!key) throw new UserError(`${file} does not hold the guard's public key`);
  return key;
}

function linesOf(verification: Verification): string[] {
  const { problems, head } = verification;
  const evicted = (head?.evicted ?? []).map((one) => `Note: ${describeEvicted(one)}.`);
  const found = problems.map(({ type, message }) => `${type}: ${message}`);
  return [...found, ...evicted, describeVerification(verification)];
}

export async function verify(options: VerifyOptions): Promise<void> {
  const seal = options.seal === undefined ? undefined : await readSeal(options.seal);
  const keptKey = options.publicKey === undefined ? undefined : await readKey(options.publicKey);
  const evidence = await readTrail(options);
  const key = keptKey ?? parsePublicKey(seal?.publicKey ?? evidence.publicKey);
  const verification = verifyTrail(evidence, key, seal);
  const { head, ...result } = verification;
  if (options.output === 'json') printJson({ ...result, evicted: head?.evicted ?? [] });
  else printLines(linesOf(verification));
  if (result.problems.length > 0) process.exitCode = EXIT_FINDINGS;
}

export async function exportTrail(file: string, options: SessionOptions): Promise<void> {
  const evidence = await readFromCluster(options);
  await writeTextFile(file, JSON.stringify(evidence));
  printLines([`Wrote ${file}: ${plural(evidence.decisions.length, 'stored decision')}.`]);
}
