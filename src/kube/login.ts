import { isDeepStrictEqual } from 'node:util';
import { identify, type Identity } from './identity';
import type { Target } from './kubeconfig';

/** Keeps the user's identity current. Finding it may prompt the user, so callers share it. */
export class Login {
  private known?: Identity;
  private refused?: Identity;
  private pending?: Promise<Identity>;

  constructor(private readonly target: Target) {}

  current(): Promise<Identity> {
    const { known } = this;
    if (known && known !== this.refused && Date.now() < known.expiresAt) {
      return Promise.resolve(known);
    }
    this.pending ??= this.renew().finally(() => {
      this.pending = undefined;
    });
    return this.pending;
  }

  /** The API server answered 401. If that identity is still the current one, it is renewed. */
  noteRefusal(identity: Identity): void {
    if (identity === this.known) this.refused = identity;
  }

  private async renew(): Promise<Identity> {
    const identity = await identify(this.target);
    // Connections last for as long as this object stays the same.
    const { certificates } = this.known ?? identity;
    if (isDeepStrictEqual(certificates, identity.certificates))
      identity.certificates = certificates;
    this.known = identity;
    return identity;
  }
}

export function isSameIdentity(one: Identity, other: Identity): boolean {
  return isDeepStrictEqual([one.headers, one.certificates], [other.headers, other.certificates]);
}
