export type Matcher = (text: string) => boolean;

/** `parts` is a pattern split at its stars. They must appear in order, and must not overlap. */
function matches(parts: readonly string[], text: string): boolean {
  const [first = '', ...rest] = parts;
  const last = rest.pop();
  if (last === undefined) return text === first;
  let position = first.length;
  for (const part of rest) {
    position = text.indexOf(part, position);
    if (position < 0) return false;
    position += part.length;
  }
  return text.startsWith(first) && text.endsWith(last) && position <= text.length - last.length;
}

/**
 * `*` stands for any run of characters, and letter case is ignored. It uses no regular expression,
 * so no pattern can make it backtrack.
 */
export function matcher(patterns: readonly string[]): Matcher {
  if (patterns.includes('*')) return () => true;
  const split = patterns.map((pattern) => pattern.toLowerCase().split('*'));
  return (text) => {
    const lowered = text.toLowerCase();
    return split.some((parts) => matches(parts, lowered));
  };
}
