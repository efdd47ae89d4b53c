/** A `Log` that keeps its lines, each as its fields with `level` and `msg`. */
export function memoryLog() {
  const lines = [];
  const writer = (level) => (fields, msg) => lines.push({ ...fields, level, msg });
  return {
    debug: writer('debug'),
    info: writer('info'),
    warn: writer('warn'),
    error: writer('error'),
    lines,
    problems: () => lines.filter(({ level }) => level === 'warn' || level === 'error'),
  };
}
