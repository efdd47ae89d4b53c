import { createReadStream } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { codeOf, messageOf, UserError } from './errors';
import { MIB } from './memory';
import { decodeText } from './text';

const CAUSES: Record<string, string> = {
  ENOENT: 'no such file',
  EACCES: 'permission denied',
  EISDIR: 'it is a directory',
};

/** Reads a file that a user wrote, or standard input for `-`. */
export async function readTextFile(path: string, maxMiB: number): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    const stream: AsyncIterable<Buffer> = path === '-' ? process.stdin : createReadStream(path);
    for await (const chunk of stream) {
      size += chunk.length;
      if (size > maxMiB * MIB) throw new Error(`it is larger than ${maxMiB} MiB`);
      chunks.push(chunk);
    }
    return decodeText(Buffer.concat(chunks));
  } catch (error) {
    const cause = CAUSES[String(codeOf(error))] ?? messageOf(error);
    throw new UserError(`cannot read ${path}: ${cause}`);
  }
}

export async function writeTextFile(path: string, text: string): Promise<void> {
  try {
    await writeFile(path, text);
  } catch (error) {
    throw new UserError(`cannot write ${path}: ${messageOf(error)}`);
  }
}
