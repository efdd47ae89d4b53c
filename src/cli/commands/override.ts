import { Command } from 'commander';
import { Discovery } from '../../kube/discovery';
import { setOverride } from '../../operate/override';
import { describeOverride, endOverrideCommand, MAX_OVERRIDE } from '../../rules/override';
import { UserError } from '../../util/errors';
import { durationOption, reason } from '../options';
import { printLines, printNote } from '../output';
import { openSession, type SessionOptions, withSessionOptions } from '../session';

interface OverrideOptions extends SessionOptions {
  reason: string;
  for: number;
}

async function runOverride(argument: string, options: OverrideOptions): Promise<void> {
  if (options.for === 0 || options.for > MAX_OVERRIDE) {
    throw new UserError('--for must be more than 0s and at most 24h');
  }
  const { api, namespace } = await openSession(options);
  const discovery = await Discovery.load(api);
  const located = discovery.resolve(argument, namespace);
  const until = Date.now() + options.for;
  await setOverride(api, located, { until, reason: options.reason }, printNote);
  printLines([
    `${describeOverride(located.ref, until)}. To end that sooner:`,
    `  ${endOverrideCommand(located.ref)}`,
  ]);
}

export function overrideCommand(): Command {
  return withSessionOptions(new Command('override'))
    .description('lift the guard for one object, for a while; it is audited')
    .argument('<kind/name>', 'the object')
    .requiredOption('--reason <text>', 'why; it goes into the audit trail', reason)
    .addOption(durationOption('--for <duration>', 'how long, at most 24h', '1h'))
    .action(runOverride);
}
