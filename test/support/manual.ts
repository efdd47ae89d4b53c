/** The commands that the manual shows, as a reader would paste them. */
import { readFileSync } from 'node:fs';

/** These need a registry, the network or a Terraform project. Other tests run their like. */
const NOT_RUN = /^(npm|docker|tofu|IMAGE=)/;

/** Each with its continuation lines. */
export function commandsIn(page) {
  const blocks = [...readFileSync(page, 'utf8').matchAll(/^```sh\n([^]*?)^```/gm)];
  const commands = blocks.flatMap(([, text]) => text.trim().split(/(?<![\\|])\n/));
  return commands.filter((command) => !NOT_RUN.test(command));
}
