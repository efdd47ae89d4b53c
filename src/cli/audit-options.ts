/** The server's flags for the audit trail. */
import type { Command } from 'commander';
import { count, durationOption } from './options';

export function withAuditOptions(command: Command): Command {
  return command
    .addOption(
      durationOption('--retention <duration>', 'how long stored decisions are kept', '30d'),
    )
    .option(
      '--max-records-per-namespace <number>',
      'the most stored decisions about one namespace',
      count,
      2000,
    )
    .option('--max-records <number>', 'the most stored decisions in all', count, 20_000);
}
