/** The server's flags for the audit trail. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { Receiver, URL_VARIABLE } from '../../audit/notify/receiver';
import { DEFAULT_TOPICS, type Topic, TOPICS } from '../../audit/notify/topics';
import { NOTIFY_FORMATS } from '../../audit/sinks/notifier';
import { count, durationOption } from '../shared/options';

function topicNamed(word: string): Topic {
  const topic = TOPICS.find((candidate) => candidate === word.trim());
  if (topic) return topic;
  throw new InvalidArgumentError(`"${word}" is not one of ${TOPICS.join(', ')}.`);
}

function topics(text: string): Topic[] {
  return text.split(',').map(topicNamed);
}

/** The URL is no option: `ps` shows a flag, and commander's errors quote an option's value. */
function readReceiver(command: Command): void {
  const url = process.env[URL_VARIABLE]?.trim();
  if (url) command.setOptionValue('notifyReceiver', new Receiver(url));
}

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
    .option('--max-records <number>', 'the most stored decisions in all', count, 20_000)
    .addOption(
      new Option('--notify-format <format>', `how decisions are posted to $${URL_VARIABLE}`)
        .choices(Object.keys(NOTIFY_FORMATS))
        .default('cloudevents'),
    )
    .addOption(
      new Option('--notify-on <list>', `which are posted: any of ${TOPICS.join(', ')}`)
        .argParser(topics)
        .default(DEFAULT_TOPICS, DEFAULT_TOPICS.join(',')),
    )
    .option('--open-reports', 'publish findings and decisions as openreports.io reports')
    .hook('preAction', readReceiver);
}
