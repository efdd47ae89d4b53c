/** What one of doctor's checks found. */
export interface Outcome {
  status: 'ok' | 'failed' | 'skipped';
  detail: string;
  fix?: string;
}

export const REINSTALL = 'Run helm upgrade --install, or kubectl apply -k, again (docs/install.md)';

export function ok(detail: string): Outcome {
  return { status: 'ok', detail };
}

export function failed(detail: string, fix: string): Outcome {
  return { status: 'failed', detail, fix };
}

export function skipped(detail: string): Outcome {
  return { status: 'skipped', detail };
}

export const OUTSIDE = skipped('the guard runs outside the cluster');
