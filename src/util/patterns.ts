import { isMatch } from 'matcher';

export type Matcher = (text: string) => boolean;

/** `*` stands for any run of characters, and letter case is ignored. Nothing else is special. */
export function matcher(patterns: readonly string[]): Matcher {
  if (patterns.includes('*')) return () => true;
  const escaped = patterns.map((pattern) => pattern.replace(/[\\!]/g, '\\$&'));
  return (text) => isMatch(text, escaped);
}
