/** What the server's flags and environment say about notifications and reports. */
import { Receiver } from '../../../src/audit/notify/receiver';
import { cli, failure } from '../../support/cli';
import { ProbedCluster } from '../../support/probed-cluster';
import { TOKEN } from '../../support/receiver';

afterEach(() => jest.restoreAllMocks());

/** The server is a stand-in, so nothing is posted. */
async function serve(line, url) {
  jest.replaceProperty(process, 'env', { ...process.env, RELEASE_GUARD_NOTIFY_URL: url });
  const runServer = jest.fn();
  const result = await cli(line, { cluster: new ProbedCluster(), runServer });
  return { ...result, settings: runServer.mock.calls[0]?.[0] };
}

test.each([undefined, '', '\n'])('with the URL %j, there is no receiver', async (url) => {
  const { settings } = await serve('serve', url);
  expect([settings.notifyReceiver, settings.openReports]).toEqual([undefined, undefined]);
});

test('a URL alone posts refusals, would-be refusals, overrides and ending graces as CloudEvents', async () => {
  expect((await serve('serve', `https://localhost/${TOKEN}\n`)).settings).toMatchObject({
    notifyReceiver: expect.any(Receiver),
    notifyFormat: 'cloudevents',
    notifyOn: ['refuse', 'would-refuse', 'override', 'grace-ending', 'seal'],
  });
});

test('the flags reach the server', async () => {
  const line = 'serve --notify-format slack --notify-on restore,loss --open-reports';
  expect((await serve(line)).settings).toMatchObject({
    notifyFormat: 'slack',
    notifyOn: ['restore', 'loss'],
    openReports: true,
  });
});

test.each([
  ['--notify-format teams', 'cloudevents, slack'],
  ['--notify-on refuse,denied', '"denied" is not one of allow, warn'],
  ['--notify-on=', '"" is not one of'],
])('serve %s is refused', async (flags, message) => {
  expect(await serve(`serve ${flags}`)).toMatchObject({ ...failure(message), settings: undefined });
});

test.each([
  TOKEN,
  `localhost/${TOKEN}`,
  `ftp://localhost/${TOKEN}`,
  `https://localhost:99999/${TOKEN}`,
  `https://user:%zz${TOKEN}@localhost/`,
])('the URL %s is refused without being shown', async (url) => {
  expect(await serve('serve', url)).toEqual({
    code: 2,
    stdout: '',
    stderr: 'release-guard: RELEASE_GUARD_NOTIFY_URL must be a valid https:// or http:// URL\n',
    settings: undefined,
  });
});
