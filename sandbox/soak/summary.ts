/** Adds up the rounds of a soak for a person to read. */
import type { SoakResult } from './soak';

function countEach(words: string[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const word of words.toSorted()) counts[word] = (counts[word] ?? 0) + 1;
  return counts;
}

function share(part: number, whole: number): string {
  return `${((100 * part) / whole).toFixed(1)}%`;
}

export function summarize(rounds: SoakResult[]): object {
  const sum = (count: (round: SoakResult) => number): number =>
    rounds.reduce((total, round) => total + count(round), 0);
  const commands = rounds.flatMap((round) => round.commands);
  const guardFailures = rounds.flatMap((round) => round.guardFailures);
  const leftovers = rounds.flatMap((round) => round.leftovers);
  const refused = leftovers.filter((leftover) => leftover.wasRefused);
  const made = sum((round) => round.made);
  return {
    rounds: rounds.length,
    operations: countEach(commands.map((command) => command.operation)),
    objectsMade: made,
    deletes: sum((round) => round.deletes),
    losses: sum((round) => round.losses.length),
    claims: sum((round) => round.claims),
    freedEarly: rounds.flatMap((round) => round.freedEarly),
    leaked: rounds.flatMap((round) => round.leaked),
    races: sum((round) => round.races),
    guardFailures: guardFailures.length,
    stuckByGuard: guardFailures.filter((failure) => failure.isStuck).length,
    rollbacksOntoKept: sum((round) => round.rollbacksOntoKept),
    otherFailures: sum((round) => round.otherFailures),
    leftovers: {
      all: countEach(leftovers.map((leftover) => leftover.kind)),
      shareOfMade: share(leftovers.length, made),
      afterARefusal: countEach(refused.map((leftover) => leftover.kind)),
      namesAfterARefusal: countEach(refused.map((leftover) => leftover.name)),
      afterARefusalShareOfMade: share(refused.length, made),
    },
  };
}
