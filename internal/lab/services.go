package lab

import (
	"crypto/tls"
	"slices"

	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/cluster"
	"snowiz/internal/lab/dme"
	"snowiz/internal/lab/mirror"
	"snowiz/internal/lab/node"
	"snowiz/internal/lab/pve"
	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

// service returns what listens on a TCP port now, or nil.
func (l *Lab) service(w *world.World, to endpoint, guest node.Status) starter {
	host, port := to.Addr().String(), to.Port()
	inCluster, member := cluster.At(w, l.settings.Fault, to.Addr())
	switch {
	case host == world.FirewallAddr && port == 443:
		return l.serveTLS("opnsense", l.firewall, l.keys.OPNsense)
	case host == world.DMEAddr && port == 443:
		return l.serveTLS("dme", &dme.Server{Store: l.store, Secret: l.keys.DMESecret}, l.keys.Web)
	case host == world.ProxmoxAddr && (port == 8006 || port == 443):
		return func() (runningServer, error) {
			server := pve.New(l.store, l.settings, l.keys.Proxmox.Fingerprint(), mirror.Fetch)
			return l.serveTLS("proxmox", pve.Proxy{Server: server, Direct: port == 8006}, l.keys.Proxmox)()
		}
	case (host == world.WebAddr || host == world.RegistryAddr) && port == 443:
		return l.serveTLS("mirror", mirror.New(l.store, l.settings), l.keys.Web)
	case inCluster.Serves(member, port):
		return l.serveCluster(to)
	case guest.Agent && port == 8090:
		return func() (runningServer, error) {
			return startHTTP(l.tap.Handler("agent", cluster.Agent{Server: &cluster.Server{Store: l.store, Settings: l.settings, Address: to.Addr()}}), nil)
		}
	case port == 22 && (guest.Up || host == world.ProxmoxAddr || slices.Contains(w.Network.Live, to.Addr())):
		return startSSH
	}
	return l.provider(host, port)
}

// serveCluster serves a node's port of the API, of the router, or of a NodePort Service.
func (l *Lab) serveCluster(at endpoint) starter {
	server := &cluster.Server{Store: l.store, Settings: l.settings, Key: l.keys.Node, Root: l.keys.Root.Cert, Address: at.Addr(), Quiet: &l.quiet}
	return func() (runningServer, error) {
		switch at.Port() {
		case cluster.APIPort:
			return startHTTP(l.tap.Handler("cluster", server), server.TLS())
		case cluster.RouterPort:
			router := cluster.Router{Server: server}
			return startHTTP(l.tap.Handler("router", router), router.TLS())
		}
		pod := cluster.NodePort{Server: server, Port: at.Port()}
		return startHTTP(l.tap.Handler("node-port", pod), pod.TLS())
	}
}

func (l *Lab) serveTLS(name string, service tap.Service, pair certs.Pair) starter {
	return func() (runningServer, error) {
		certificate, err := pair.TLS()
		if err != nil {
			return runningServer{}, err
		}
		return startHTTP(l.tap.Handler(name, service), &tls.Config{Certificates: []tls.Certificate{certificate}})
	}
}
