package kubeadm

import "testing"

func TestUnjoinErasesNothingUntilTheEtcdMemberHasLeft(t *testing.T) {
	m := newMachine(t)
	m.stub("kubeadm", "")
	m.stub("curl", `case $* in
		*/list) echo '{"members": [{"ID": "11", "peerURLs": ["https://192.0.2.50:2380"]}, {"ID": "22", "peerURLs": ["https://192.0.2.5:2380"]}]}' ;;
		*) [ -e "$ROOT/majority" ] ;;
		esac`)
	m.write(configDir+"patches/etcd.yaml", "", "/srv/etcd/member/db", "data", pkiDir+"ca.key", "key", etcdManifest, `    - --data-dir=/srv/etcd
    - --initial-advertise-peer-urls=https://192.0.2.5:2380
    - --initial-cluster=second=https://192.0.2.5:2380,first=https://192.0.2.50:2380
    - --initial-cluster-state=existing
`)
	m.fails(m.Unjoin(t.Context()), "etcd member could not leave")
	m.called("kubeadm")
	m.holds("/srv/etcd/member/db", "data", pkiDir+"ca.key", "key")

	m.write("/majority", "")
	m.check(m.Unjoin(t.Context()))
	m.mentions("/calls", `{"ID": "22"} https://192.0.2.50:2379/v3/cluster/member/remove`, "kubeadm reset phase cleanup-node")
	m.holds("/srv/etcd/member/db", absent, pkiDir+"ca.key", absent, markerFile, m.Owner.String()+"\n")
}
