import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { end, launch, run, until } from '../../sandbox/processes';
import { program } from '../../sandbox/programs';
import { shellWord } from '../../src/util/text';
import { V1 } from './kubeconfig-cases';
import { startTunnel } from './tunnel';

/** It notes all that it was given, reads a line if it may, and prints a prepared answer. */
const PLUGIN = `#!/bin/sh
cd "$(dirname "$0")"
if [ -t 0 ]; then read -r typed; fi
printf '%s\\n' "$KUBERNETES_EXEC_INFO" "$GREETING" "$typed" "$@" > given
if [ -e first-answer ]; then cat first-answer; rm first-answer; else cat answer; fi
`;

/** `script` gives a command a terminal. */
function onTerminal(command) {
  if (process.platform === 'darwin') return ['script', '-q', '/dev/null', ...command];
  return ['script', '-qec', command.map(shellWord).join(' '), '/dev/null'];
}

/** A user's home folder, in which a case writes its files and starts its proxies. */
export function newDesk(plane, shared) {
  const home = mkdtempSync(plane.path('home-'));
  const stops = [];
  let tunnel;
  const desk = {
    ...shared,
    url: plane.url,
    port: Number(new URL(plane.url).port),
    authority: plane.authority.cert,
    path: (name) => join(home, name),
    searchPath: [dirname(program('kubectl')), process.env.PATH].join(delimiter),

    write(name, content) {
      mkdirSync(dirname(desk.path(name)), { recursive: true });
      writeFileSync(desk.path(name), content, { mode: 0o700 });
      return desk.path(name);
    },

    config({ cluster, user = { token: shared.tokens.alice } } = {}, name = 'config') {
      const own = { server: plane.url, 'certificate-authority': plane.path('ca.crt') };
      const content = {
        'current-context': 'here',
        contexts: [{ name: 'here', context: { cluster: 'sandbox', user: 'me' } }],
        clusters: [{ name: 'sandbox', cluster: { ...own, ...cluster } }],
        users: [{ name: 'me', user }],
      };
      return desk.write(name, JSON.stringify(content));
    },

    use: (settings) => ({ env: { KUBECONFIG: desk.config(settings) } }),

    /** Returns the kubeconfig's `exec`, with a path that is relative to the file. */
    plugin(status, apiVersion = V1, answerFile = 'answer') {
      desk.write('bin/login', PLUGIN);
      desk.write(
        `bin/${answerFile}`,
        JSON.stringify({ kind: 'ExecCredential', apiVersion, status }),
      );
      return { apiVersion, command: './bin/login', interactiveMode: 'IfAvailable' };
    },

    async tunnel(scheme) {
      tunnel = await startTunnel(scheme, desk.port, shared.proxyPair);
      stops.push(tunnel.stop);
      return tunnel;
    },

    async kubectlProxy() {
      const args = ['proxy', '--address=127.0.0.1', '--port=0'];
      const child = launch(program('kubectl'), args, { env: plane.environment() });
      stops.push(() => end(child));
      let output = '';
      child.stdout.on('data', (chunk) => (output += chunk));
      return until('kubectl proxy', () => /127\.0\.0\.1:\d+/.exec(output)?.[0]);
    },

    /** Runs a command from another folder. `seen` is what the plugin and the proxy saw of it. */
    async run(command, { env, typed }) {
      const [executable, ...args] = typed ? onTerminal(command) : command;
      const result = await run(executable, args, {
        env: { PATH: desk.searchPath, HOME: home, ...env },
        cwd: plane.directory,
        input: typed,
      });
      const seen = { via: tunnel && (tunnel.asked.splice(0)[0] ?? null) };
      const given = desk.path('bin/given');
      if (existsSync(given)) {
        const [info, ...rest] = readFileSync(given, 'utf8').split('\n').filter(Boolean);
        seen.plugin = [JSON.parse(info), ...rest];
        rmSync(given);
      }
      return { ...result, seen };
    },

    clear: () => Promise.all(stops.map((stop) => stop())),
  };
  return desk;
}
