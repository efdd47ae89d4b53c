// The like rules in Pepr. It has no ledger, so it compares the owner with the user in a table.
const https = require('node:https');

// Pepr would listen on every interface.
const { listen } = https.Server.prototype;
https.Server.prototype.listen = function onLoopback(port) {
  return listen.call(this, port, '127.0.0.1');
};

const { a, Capability, Log, PeprModule } = require('pepr');

const busyWith = new Map(Array.from({ length: 1000 }, (_, release) => [`app-${release}`, 'admin']));
const capability = new Capability({
  name: 'guard',
  description: 'Like release-guard',
  namespaces: [],
});

capability
  .When(a.ConfigMap)
  .IsDeleted()
  .Validate((request) => {
    const owner = request.Raw.metadata.annotations['meta.helm.sh/release-name'];
    return busyWith.get(owner) === request.Request.userInfo.username
      ? request.Approve()
      : request.Deny('another release owns it');
  });

capability
  .When(a.ConfigMap)
  .IsUpdated()
  .Mutate((request) => {
    const { metadata } = request.Raw;
    const lost = (request.OldResource.metadata.finalizers ?? []).filter(
      (finalizer) => !metadata.finalizers?.includes(finalizer),
    );
    if (!lost.length) return;
    metadata.finalizers = [...(metadata.finalizers ?? []), ...lost];
    Log.warn({ name: metadata.name, lost }, 'restored');
  });

const pepr = { uuid: 'bench', onError: 'reject', alwaysIgnore: { namespaces: [] } };
new PeprModule({ description: 'Benchmark peer', pepr }, [capability], { deferStart: true }).start(
  Number(process.env.PORT),
);
