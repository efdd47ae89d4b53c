#!/bin/sh
# Process 1 of the node. It runs in the node's folder, in new mount, pid and cgroup namespaces.
# It first hides from the node's programs whatever they would change on the machine.
set -eu
[ $$ = 1 ]

# The kubelet and containerd have paths in these folders built in.
for folder in lib log; do
  mkdir "$folder"
  mount --bind "$folder" "/var/$folder"
done
mount -t tmpfs none /run

# Kernel settings become read-only, except those of this network namespace.
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys

# The kubelet would set these for the whole machine, so it is shown the values that it wants.
pretend() {
  file=$(mktemp -p /run)
  echo "$2" >"$file"
  mount --bind "$file" "/proc/sys/$1"
}
pretend kernel/keys/root_maxbytes 25000000
pretend kernel/keys/root_maxkeys 1000000
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend vm/overcommit_memory 1
pretend vm/panic_on_oom 0

# Mounted from inside the cgroup namespace, a hierarchy begins at the node's own group.
umount --recursive /sys
mount -t sysfs -o ro none /sys
mount -t tmpfs none /sys/fs/cgroup
for controller in $CONTROLLERS; do
  mount --mkdir -t cgroup -o "$controller" none "/sys/fs/cgroup/$controller"
done

# A Pod's volumes need this. The mounts were made private first, so none reaches the machine.
mount --make-rshared /

containerd --config containerd.toml >containerd.log 2>&1 &
until [ -S containerd.sock ]; do sleep 0.1; done
kubelet --config kubelet.json --kubeconfig kubelet.kubeconfig \
  --hostname-override "$NODE_NAME" --node-ip "$NODE_ADDRESS" >kubelet.log 2>&1 &
kube-proxy --config kube-proxy.json >kube-proxy.log 2>&1 &
kube-scheduler --kubeconfig kube-scheduler.kubeconfig \
  --leader-elect=false --secure-port=0 >kube-scheduler.log 2>&1 &
wait
