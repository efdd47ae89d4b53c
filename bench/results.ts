export function median(values: number[]): number {
  const sorted = [...values].sort((left, right) => left - right);
  return ((sorted[(sorted.length - 1) >> 1] ?? NaN) + (sorted[sorted.length >> 1] ?? NaN)) / 2;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

export function rotated<Item>(items: Item[], turns: number): Item[] {
  const first = turns % items.length;
  return [...items.slice(first), ...items.slice(0, first)];
}

/**
 * Runs every contender once per round, in an order that turns, and discards a first round of
 * warming up.
 */
export async function interleave<Name extends string, Sample>(
  rounds: number,
  contenders: Record<Name, () => Promise<Sample>>,
): Promise<Record<Name, Sample[]>> {
  const names = Object.keys(contenders) as Name[];
  const samples = Object.fromEntries(names.map((name) => [name, [] as Sample[]])) as Record<
    Name,
    Sample[]
  >;
  for (let round = 0; round <= rounds; round++) {
    for (const name of rotated(names, round)) {
      const sample = await contenders[name]();
      if (round) samples[name].push(sample);
    }
  }
  return samples;
}

const figure = (value: number): string =>
  value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

export type Target = { atLeast: number } | { atMost: number };

/** One row of a Markdown table. */
export function report(
  what: string,
  value: number,
  unit: string,
  target: Target | undefined,
  detail: string,
): void {
  const goal =
    target &&
    ('atLeast' in target
      ? `at least ${figure(target.atLeast)}`
      : `at most ${figure(target.atMost)}`);
  const isMet = target && ('atLeast' in target ? value >= target.atLeast : value <= target.atMost);
  console.log(
    `| ${what} | ${figure(value)}${unit} | ${goal ?? 'none'} | ` +
      `${target ? (isMet ? 'met' : '**missed**') : ''} | ${detail} |`,
  );
}

/**
 * The median of the rounds' own ratios, so that a slow spell of the machine falls on both sides.
 */
export function reportRatio(
  what: string,
  ours: number[],
  theirs: number[],
  unit: string,
  target?: Target,
): void {
  const ratios = ours.map((value, round) => value / (theirs[round] ?? NaN));
  const spread = `rounds ${figure(Math.min(...ratios))} to ${figure(Math.max(...ratios))}`;
  report(
    what,
    median(ratios),
    ' times',
    target,
    `${figure(median(ours))} against ${figure(median(theirs))} ${unit}; ${spread}`,
  );
}

export function check(condition: boolean, what: string): void {
  if (!condition) throw new Error(`the benchmark's answers were wrong: ${what}`);
}
