import { Installation } from '../../sandbox/installation';
import { succeeded, until } from '../../sandbox/processes';
import { BURST_SIZE } from '../../src/rules/delete/burst';
import { describeCluster } from '../support/cluster';
import { configMap } from '../support/objects';
import { newStage } from '../support/stage';

const FLOW_CONTROL = '/apis/flowcontrol.apiserver.k8s.io/v1';
/** Several times the seats that the tests leave, but so few that each delete needs a barrier. */
const COUNT = BURST_SIZE - 1;
const MAX_SEATS = 10;

describeCluster("a deployer whose deletes take every seat of the API server's", {}, (cluster) => {
  let installation;
  let deployerKubeconfig;

  /** A big uninstall fills the usual seats. With few seats, a small one does. */
  async function leaveServiceAccountsFewSeats() {
    const { plane } = cluster;
    await plane.must('PATCH', `${FLOW_CONTROL}/prioritylevelconfigurations/workload-low`, {
      metadata: { annotations: { 'apf.kubernetes.io/autoupdate-spec': 'false' } },
      spec: {
        limited: { nominalConcurrencyShares: 1, lendablePercent: 0, borrowingLimitPercent: 0 },
      },
    });
    await until('the seats to be taken away', async () => {
      const metrics = await plane.must('GET', '/metrics');
      const seats = /_current_limit_seats\{priority_level="workload-low"\} (\d+)/.exec(metrics);
      return Number(seats[1]) <= MAX_SEATS;
    });
  }

  async function makeDeployer() {
    const { plane } = cluster;
    const kubectl = (command) => succeeded(plane.kubectl(command.split(' ')));
    await kubectl('create serviceaccount deployer -n default');
    await kubectl(
      'create clusterrolebinding deployer --clusterrole=cluster-admin --serviceaccount=default:deployer',
    );
    const { stdout } = await kubectl('create token deployer -n default');
    return plane.writeKubeconfig('deployer', stdout.trim());
  }

  /** Starts the uninstall of a release whose objects another has adopted. */
  async function uninstallAsDeployer() {
    const t = await newStage(cluster);
    const chart = Array.from({ length: COUNT }, (_, index) => configMap(`shared-${index}`));
    await t.install('a', chart);
    await t.install('b', chart, '--take-ownership');
    const uninstall = t.helm.with({ env: { KUBECONFIG: deployerKubeconfig } }).uninstall('a');
    const retries = () =>
      installation.running[0].decisions.filter(
        ({ verdict, object }) => verdict === 'retry' && object.namespace === t.ns,
      );
    return { t, uninstall, retries };
  }

  async function doctorOnPriority(t) {
    const { stdout } = await t.cli(['doctor', '-o', 'json']);
    return JSON.parse(stdout).find(({ check }) => check === 'priority').status;
  }

  beforeAll(async () => {
    installation = await new Installation(cluster.plane).listen();
    await succeeded(installation.apply());
    await installation.startReplicas(1);
    await installation.untilReached();
    deployerKubeconfig = await makeDeployer();
    await leaveServiceAccountsFewSeats();
  });
  afterAll(() => installation?.stop());

  test("gets its verdicts, because the chart's FlowSchema seats the guard elsewhere", async () => {
    const { t, uninstall, retries } = await uninstallAsDeployer();
    await succeeded(uninstall);
    expect([retries(), (await t.remaining()).length]).toEqual([[], COUNT]);
    expect(await doctorOnPriority(t)).toBe('ok');
  });

  test.each([
    ['is left out', { enabled: false }, 'skipped'],
    ['names a level that does not exist', { priorityLevel: 'webhoks' }, 'failed'],
  ])('starves the barrier if the FlowSchema %s', async (_name, flowSchema, status) => {
    await succeeded(installation.apply({ flowSchema }));
    await installation.untilReached();
    const { t, uninstall, retries } = await uninstallAsDeployer();
    try {
      await until('a delete to be asked to try again', () => retries().length > 0);
    } finally {
      uninstall.child.kill('SIGKILL');
      await uninstall;
    }
    expect([retries()[0].rule, (await t.remaining()).length]).toEqual(['ledger-behind', COUNT]);
    expect(await doctorOnPriority(t)).toBe(status);
  });
});
