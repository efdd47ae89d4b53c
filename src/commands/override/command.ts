import { Command, InvalidArgumentError, Option } from 'commander';
import { Discovery } from '../../kube/discovery';
import { chooseObjects } from './choose';
import { setOverride } from './set-override';
import { describeOverride, endOverrideCommand, MAX_OVERRIDE } from '../../rules/override';
import { UserError } from '../../util/errors';
import { mapParallel } from '../../util/parallel';
import { durationOption, reason } from '../shared/options';
import { printLines, printNote } from '../shared/output';
import { openSession, type SessionOptions, withSessionOptions } from '../shared/session';

const PARALLEL_WRITES = 8;

interface OverrideOptions extends SessionOptions {
  reason: string;
  for: number;
  selector?: string;
  all?: boolean;
}

/** An empty selector matches everything, and is more likely a script's unset variable. */
function selector(text: string): string {
  if (text.trim()) return text;
  throw new InvalidArgumentError('It must not be empty. To choose every object, pass --all.');
}

async function runOverride(words: string[], options: OverrideOptions): Promise<void> {
  if (options.for === 0 || options.for > MAX_OVERRIDE) {
    throw new UserError('--for must be more than 0s and at most 24h');
  }
  const { api, namespace } = await openSession(options);
  const discovery = await Discovery.load(api);
  const chosen = await chooseObjects(api, discovery, { ...options, words, namespace });

  const override = { until: Date.now() + options.for, reason: options.reason };
  await mapParallel(chosen, PARALLEL_WRITES, async (located) => {
    await setOverride(api, located, override, printNote);
    printLines([`${describeOverride(located.ref, override.until)}.`]);
  });
  const refs = chosen.map((located) => located.ref);
  printLines(['To end that sooner:', `  ${endOverrideCommand(...refs)}`]);
}

export function overrideCommand(): Command {
  const all = new Option(
    '--all',
    'every object of the kind; of a namespaced kind, in one namespace',
  );
  return withSessionOptions(new Command('override'))
    .description('lift the guard for some objects, for a while; it is audited')
    .argument('<kind/name...>', 'the objects, as KIND/NAME..., KIND NAME..., or a lone KIND')
    .option('-l, --selector <selector>', 'the objects of the kind with these labels', selector)
    .addOption(all.conflicts('selector'))
    .requiredOption('--reason <text>', 'why; it goes into the audit trail', reason)
    .addOption(durationOption('--for <duration>', 'how long, at most 24h', '1h'))
    .action(runOverride);
}
