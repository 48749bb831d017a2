#!/bin/bash
# Usage: run.sh DIR COMMAND...     (as root)
# Builds throw-away Linux nodes with real sshd, containerd, kubelet and kubeadm and no cluster, and runs COMMAND
# beside them with NODE_DIR set. None of the network namespaces has a route out. DIR, an empty folder, keeps
# the nodes' logs; every process, mount and cgroup is gone at the end. Exit 77: this kernel cannot host a node.
# CONTROL_PLANES (1) and WORKERS (0) count the nodes: node1 at 10.77.0.2, node2 at 10.77.0.3, and so on. Each hangs on
# a bridge port of its own name. With PREVIOUS, a folder of older Kubernetes programs, they start with those.
set -euo pipefail
SELF=$(realpath "$0"); HERE=$(dirname "$SELF"); W=$(realpath "${1:?usage: run.sh DIR COMMAND...}"); shift
CLIENT_IP=10.77.0.1 CONTROL_PLANES=${CONTROL_PLANES:-1}
NODES=$(seq -f node%g $((CONTROL_PLANES + ${WORKERS:-0})))

cannot() { echo "this kernel cannot host the node: $1" >&2; exit 77; }
program() { realpath "$(command -v "$1")"; }
address() { echo "10.77.0.$((${1#node} + 1))"; }
image() { "$HERE/image.sh" "$W/images/${1//[\/:]/_}.tar" "$@"; }

case ${STAGE:-outer} in
outer)
  [ "$(id -u)" = 0 ] || { echo "the node needs root" >&2; exit 1; }
  for p in kubeadm kubelet kubectl kube-apiserver kube-controller-manager kube-scheduler kube-proxy etcd coredns \
    containerd ctr runc sshd ssh sudo busybox docker-registry xtables-nft-multi keepalived curl ip openssl unshare nsenter setpriv; do
    command -v $p >/dev/null || { echo "$p is not on PATH" >&2; exit 1; }
  done
  [ -x /usr/lib/cni/bridge ] || { echo "the CNI plugins are not in /usr/lib/cni" >&2; exit 1; }
  [ -d /sys/fs/cgroup/memory ] || cannot "it has no cgroup v1 hierarchy"
  grep -qw overlay /proc/filesystems || cannot "it has no overlay file system"
  unshare --net --mount --pid --cgroup --fork ip link add veth0 type veth peer name veth1 || cannot "it refuses namespaces or veth devices"

  export CGROUPS=
  # shellcheck disable=SC2317 # the trap calls it
  cleanup() {
    [ -z "${pid:-}" ] || { kill -9 "$pid" 2>/dev/null || true; wait "$pid" 2>/dev/null || true; }
    for c in $CGROUPS; do for _ in $(seq 100); do find "$c" -depth -type d -delete 2>/dev/null && break; sleep .1; done; done
    rm -rf --one-file-system "$W"/images "$W"/node*/{root,rw,containerd,kubelet}
  }
  trap cleanup EXIT; trap 'exit 143' INT TERM
  mkdir "$W/images"
  for n in $NODES; do mkdir -p "$W/$n"/{log,root,rw,containerd,kubelet}; done
  # Children of our own cgroups, so that the caller's limits still apply.
  while IFS=: read -r _ controller path; do
    [ -n "$controller" ] || continue
    for n in $NODES; do
      c=/sys/fs/cgroup/${controller#name=}${path%/}/test-$$-$n
      mkdir "$c" || cannot "its cgroups are read-only"
      CGROUPS="$CGROUPS $c"
      [ "$controller" != cpuset ] || for f in cpus mems; do cat "$c/../cpuset.$f" >"$c/cpuset.$f"; done
    done
  done </proc/self/cgroup
  STAGE=client setpriv --pdeathsig KILL unshare --net --mount --pid --fork --kill-child --mount-proc "$SELF" "$W" "$@" & pid=$!
  rc=0; wait $pid || rc=$?; pid=; exit $rc ;;

client) # This is PID 1: when it ends, so does every process and mount below it.
  L=/usr/local/bin; LIB=/usr/lib/x86_64-linux-gnu
  # shellcheck disable=SC2016 # like the real pause, it ends at once when given -v
  image registry.k8s.io/pause:3.10.1 '["/bin/busybox","sh","-c","[ $0 = -v ] || exec busybox sleep 2147483647"]' "$(program busybox):/bin/busybox"
  image test.invalid/busybox:1 '["/bin/busybox"]' "$(program busybox):/bin/busybox"
  image test.invalid/registry:1 '["/registry","serve","/etc/docker/registry/config.yml"]' "$(program docker-registry):/registry" \
    "$HERE/registry.yml:/etc/docker/registry/config.yml"
  image registry.k8s.io/etcd:3.4.16-0 '[]' "$(program etcd):$L/etcd"
  image registry.k8s.io/coredns/coredns:v1.8.4 '["/coredns"]' "$(program coredns):/coredns" "$HERE/Corefile:/Corefile"
  for bin in "$(dirname "$(program kubelet)")" ${PREVIOUS:+"$PREVIOUS"}; do # the nodes get the programs of the last
    V=$("$bin/kubelet" --version | cut -d' ' -f2)
    for c in kube-apiserver kube-controller-manager kube-scheduler; do image "registry.k8s.io/$c:$V" '[]' "$bin/$c:$L/$c"; done
    image "registry.k8s.io/kube-proxy:$V" '[]' "$bin/kube-proxy:$L/kube-proxy" \
      "$(program xtables-nft-multi)":/usr/sbin/iptables{,-save,-restore} $LIB/xtables:$LIB/xtables \
      $LIB/libm.so.6:/lib/x86_64-linux-gnu/libm.so.6 /etc/protocols:/etc/protocols
  done

  mount -t tmpfs none /run; ip link set lo up
  echo "nameserver $CLIENT_IP" >"$W/resolv.conf"; mount --bind "$W/resolv.conf" /etc/resolv.conf
  cp /etc/hosts "$W/hosts"; mount --bind "$W/hosts" /etc/hosts
  ip link add client0 address 02:00:00:00:00:01 type bridge; ip addr add $CLIENT_IP/24 dev client0; ip link set client0 up
  for k in id host; do ssh-keygen -q -t ed25519 -N '' -f "$W/$k"; done
  printf '%s\n' 'User root' "IdentityFile $W/id" 'IdentitiesOnly yes' 'IdentityAgent none' \
    "UserKnownHostsFile $W/known_hosts" 'StrictHostKeyChecking yes' 'BatchMode yes' >"$W/ssh_config"

  declare -A boots
  for n in $NODES; do
    ip netns add "$n"; ip link add "$n" type veth peer name eth0 netns "$n"; ip link set "$n" master client0 up
    ip -n "$n" addr add "$(address "$n")/24" dev eth0; ip -n "$n" link set eth0 up; ip -n "$n" link set lo up
    ip -n "$n" route add 10.96.0.0/12 dev eth0 # with no default route, the node needs this one to reach Services
    echo "$(address "$n") $(cat "$W/host.pub")" >>"$W/known_hosts"
    printf '%s\n' "Host $n" "HostName $(address "$n")" >>"$W/ssh_config"
    ROLE=worker; ((${n#node} > CONTROL_PLANES)) || ROLE=control-plane
    ( for c in $CGROUPS; do [[ $c != *-$n ]] || echo 0 >"$c/cgroup.procs"; done
      exec env -i STAGE=node PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin NAME="$n" ROLE="$ROLE" PROGRAMS="$bin" \
        setpriv --bounding-set -sys_module,-sys_time,-sys_boot \
        nsenter --net="/run/netns/$n" unshare --mount --pid --uts --ipc --cgroup --fork --kill-child "$SELF" "$W"
    ) >"$W/$n/log/boot.log" 2>&1 &
    boots[$n]=$!; echo $! >"$W/$n/pid" # killing this process ends all of the node's
  done
  deadline=$((SECONDS + 600))
  for n in $NODES; do
    until ssh -F "$W/ssh_config" "$n" true 2>/dev/null; do
      if ! kill -0 "${boots[$n]}" 2>/dev/null || ((SECONDS >= deadline)); then cat "$W/$n/log/boot.log"; exit 1; fi
      sleep .3
    done
  done
  unset STAGE; NODE_DIR=$W "$@" ;;

node) # A copy-on-write view of the whole file system: nothing written here reaches the machine.
  N=$W/$NAME; R=$N/root; mount -t tmpfs none "$N/rw"; mkdir "$N"/rw/{up,work}
  mount -t overlay none -o "lowerdir=/,upperdir=$N/rw/up,workdir=$N/rw/work" "$R"
  bind() { mkdir -p "$R$2"; mount --bind "$1" "$R$2"; }
  for d in run tmp dev root home var/lib/etcd etc/cni; do mkdir -p "$R/$d"; mount -t tmpfs -o mode=755 none "$R/$d"; done
  chmod 1777 "$R/tmp"; mkdir -p "$R"/dev/{pts,shm} "$R/run/sshd" "$R/lib/modules" "$R/etc/cni/net.d" "$R/etc/containerd"
  for d in null zero full random urandom tty kmsg; do touch "$R/dev/$d"; mount --bind "/dev/$d" "$R/dev/$d"; done
  mount -t devpts -o newinstance,ptmxmode=666 none "$R/dev/pts"; ln -s pts/ptmx "$R/dev/ptmx"; ln -s /proc/self/fd "$R/dev/fd"
  bind "$N/containerd" /var/lib/containerd; bind "$N/kubelet" /var/lib/kubelet; bind "$N/log" /var/log
  bind "$W/images" /images; bind /usr/lib/cni /opt/cni/bin; mount -o remount,bind,ro "$R/opt/cni/bin"
  bind "$PROGRAMS" /opt/kubernetes; mount -o remount,bind,ro "$R/opt/kubernetes"
  for p in kubeadm kubelet kubectl; do ln -sf /opt/kubernetes/$p "$R/usr/local/bin/$p"; done
  mount -t proc none "$R/proc"; mount -t sysfs -o ro none "$R/sys"; mount -t tmpfs none "$R/sys/fs/cgroup"
  while IFS=: read -r _ controller _; do
    [ -n "$controller" ] || continue; o=$controller; [[ $controller != name=* ]] || o=none,$controller
    mkdir "$R/sys/fs/cgroup/${controller#name=}"; mount -t cgroup -o "$o" cgroup "$R/sys/fs/cgroup/${controller#name=}"
  done <"$R/proc/self/cgroup"

  # Only net's sysctls belong to the node. Lock the others, and show plain files for those that the kubelet writes.
  for d in "$R"/proc/sys/*; do [ "${d##*/}" = net ] || mount --bind -o ro "$d" "$d"; done
  mask() { local f; f=$(mktemp "$N/rw/mask.XXXX"); chmod 644 "$f"; echo "$2" >"$f"; mount --bind "$f" "$R/proc/$1"; }
  for s in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do mask "sys/${s%=*}" "${s#*=}"; done
  echo 0 >"$R/proc/sys/net/ipv4/ip_forward" # a new namespace inherits the machine's setting
  # Swap is the machine's too. The node sees a list of its own, which its swapoff empties.
  mask swaps $'Filename Type Size Used Priority\n/swapfile file 1048572 0 -2'
  rm -f "$R"/{usr/,}sbin/{swapon,swapoff,modprobe}
  printf '#!/bin/sh\necho "Filename Type Size Used Priority" >/proc/swaps\n' >"$R/usr/sbin/swapoff"; chmod +x "$R/usr/sbin/swapoff"
  rm -f "$R/etc/fstab"; echo '/swapfile none swap sw 0 0' >"$R/etc/fstab"

  cp "$W/id.pub" "$R/run/id.pub"; cp -p "$W/host" "$R/run/host_key"
  cd "$R"; mkdir .old; pivot_root . .old; cd /; umount -l /.old; mount --make-rshared /
  hostname "$NAME"; rm -f /etc/hosts /etc/resolv.conf
  printf '127.0.0.1 localhost\n%s %s\n' "$(address "$NAME")" "$NAME" >/etc/hosts; echo "nameserver $CLIENT_IP" >/etc/resolv.conf
  tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
  for u in ops guest; do useradd --create-home --password '*' --shell /bin/bash $u; done
  echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops
  for u in root ops guest; do
    home=$(getent passwd $u | cut -d: -f6)
    install -d -m700 -o $u "$home/.ssh"; install -m600 -o $u /run/id.pub "$home/.ssh/authorized_keys"
  done
  cat >/etc/containerd/config.toml <<E
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "registry.k8s.io/pause:3.10.1"
  # Never ask for a lower OOM score than containerd's own: that takes CAP_SYS_RESOURCE.
  restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".registry]
  config_path = "/etc/containerd/certs.d"
E
  containerd >/var/log/containerd.log 2>&1 &
  for _ in $(seq 600); do [ -S /run/containerd/containerd.sock ] && break; sleep .1; done
  for t in /images/*.tar; do
    case $ROLE$t in worker*_kube-[acs]* | worker*_etcd_*) ;; *) ctr -n k8s.io images import "$t" ;; esac
  done
  /usr/sbin/sshd -D -f /dev/null -E /var/log/sshd.log -h /run/host_key -o ListenAddress="$(address "$NAME")" -o UsePAM=no \
    -o PasswordAuthentication=no -o KbdInteractiveAuthentication=no &
  wait ;;
esac
