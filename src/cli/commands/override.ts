import { Command } from 'commander';
import { UserError } from '../../util/errors';
import { REASON, UNGUARDED_UNTIL } from '../../model/names';
import { describeObject, kubectlTarget } from '../../model/objects';
import { formatTime } from '../../util/time';
import { Discovery } from '../../kube/discovery';
import { mergePatch } from '../../kube/requests';
import { MAX_OVERRIDE } from '../../rules/override';
import { durationOption, reason } from '../options';
import { printLines, printNote } from '../output';
import { openSession, type SessionOptions, withSessionOptions } from '../session';

export function overrideCommand(): Command {
  return withSessionOptions(new Command('override'))
    .description('lift the guard for one object, for a while, on the record')
    .argument('<kind/name>', 'the object')
    .requiredOption('--reason <text>', 'why; it goes into the audit trail', reason)
    .addOption(durationOption('--for <duration>', 'how long, at most 24h', '1h'))
    .action(async (argument: string, options: SessionOptions & { reason: string; for: number }) => {
      if (!options.for || options.for > MAX_OVERRIDE)
        throw new UserError('--for must be more than 0s and at most 24h');
      const { api, namespace } = await openSession(options);
      const { ref, path } = (await Discovery.load(api)).resolve(argument, namespace);
      const until = formatTime(Date.now() + options.for);
      await mergePatch(
        api,
        path,
        { metadata: { annotations: { [UNGUARDED_UNTIL]: until, [REASON]: options.reason } } },
        { metadataOnly: 'object', onWarning: printNote },
      );
      printLines([
        `${describeObject(ref)} is unguarded until ${until}. To end that sooner:`,
        `  kubectl annotate ${kubectlTarget(ref)} ${UNGUARDED_UNTIL}- ${REASON}-`,
      ]);
    });
}
