/** The secret at the end of a hook's path, by which a replica knows the API server's calls. */
import { randomBytes } from 'node:crypto';

const IN_A_PATH = /(\/(?:validate|mutate|stamp|grace|probe)\/)[0-9a-f]{32}/g;

export function newSecret(): string {
  return randomBytes(16).toString('hex');
}

/** The API server puts a hook's URL into its error when it cannot call that hook. */
export function withoutSecrets(text: string): string {
  return text.replace(IN_A_PATH, '$1(secret)');
}
