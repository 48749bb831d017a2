package kubeadm

import (
	"bytes"
	"context"
	"fmt"
	"net/netip"
	"strings"
)

// KeepalivedFile is keepalived's configuration on a control plane.
const KeepalivedFile = "/etc/keepalived/keepalived.conf"

// Keepalived is one control plane's part in holding the API's address.
type Keepalived struct {
	Shared, Own netip.Addr
	Peers       []netip.Addr
	Interface   string
	APIPort     int
}

// Render returns the configuration. All nodes have one priority, which a ready API server
// raises: so the address goes to a node that can answer, stays there, and is held even
// before any can. VRRP is unicast, which passes bridges that filter multicast.
func (k Keepalived) Render() []byte {
	peers := make([]string, len(k.Peers))
	for i, peer := range k.Peers {
		peers[i] = peer.String()
	}
	return fmt.Appendf(nil, `# Written by snowiz.
global_defs {
  enable_script_security
  script_user root
  max_auto_priority -1
}
vrrp_script api {
  script "/usr/bin/curl --silent --fail --insecure --noproxy %[2]s --max-time 3 --output /dev/null https://%[2]s:%[3]d/readyz"
  interval 3
  timeout 4
  fall 2
  weight 50
  init_fail
}
vrrp_instance api {
  state BACKUP
  interface %[4]s
  virtual_router_id %[5]d
  priority 100
  unicast_src_ip %[2]s
  unicast_peer {
    %[6]s
  }
  virtual_ipaddress {
    %[1]s/32
  }
  track_script {
    api
  }
}`, k.Shared, k.Own, k.APIPort, k.Interface, max(k.Shared.As4()[3], 1), strings.Join(peers, "\n    "))
}

// RunKeepalived installs keepalived if it is missing, and runs it with a configuration.
func (n Node) RunKeepalived(ctx context.Context, config []byte) error {
	return n.change(ctx, "keepalived", bytes.NewReader(config), Digest(config))
}
