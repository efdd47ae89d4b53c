/** Why one object cannot be brought back. The others still are. */
export class Obstacle extends Error {}
