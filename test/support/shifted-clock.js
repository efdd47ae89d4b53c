// Loaded with --require, this moves a process's clock by CLOCK_SHIFT milliseconds.
const shift = Number(process.env.CLOCK_SHIFT);
const RealDate = Date;
const now = () => RealDate.now() + shift;

globalThis.Date = new Proxy(RealDate, {
  construct: (_target, args) => (args.length ? new RealDate(...args) : new RealDate(now())),
  get: (target, name) => (name === 'now' ? now : target[name]),
});
