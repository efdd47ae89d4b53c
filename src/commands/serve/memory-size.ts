import { InvalidArgumentError } from 'commander';
import { MIB } from '../../util/memory';

const UNITS: Record<string, number> = { M: 1e6, G: 1e9, Mi: MIB, Gi: 1024 * MIB };
/** The program itself takes most of this. */
const SMALLEST_MIB = 128;

/** The bytes in a quantity as Kubernetes writes it. */
export function memorySize(text: string): number {
  const [, amount, unit = ''] = /^(\d{1,7}(?:\.\d+)?)([MG]i?)$/.exec(text) ?? [];
  const bytes = Number(amount) * (UNITS[unit] ?? NaN);
  if (bytes >= SMALLEST_MIB * MIB) return bytes;
  throw new InvalidArgumentError(
    `It must be a size such as 512Mi or 2Gi, at least ${SMALLEST_MIB}Mi.`,
  );
}
