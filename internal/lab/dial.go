package lab

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/miekg/dns"

	"snowiz/internal/lab/node"
	"snowiz/internal/lab/resolver"
	"snowiz/internal/lab/world"
)

// LocalAddrs returns the workstation's addresses.
func (l *Lab) LocalAddrs() []netip.Addr {
	w, err := l.World()
	if err != nil {
		return nil
	}
	return slices.Clone(w.Network.Workstation)
}

// SearchDomains returns the workstation's search list, which it has from DHCP.
func (l *Lab) SearchDomains() []string {
	w, err := l.World()
	if err != nil {
		return nil
	}
	return slices.Clone(w.Network.DHCPSearch)
}

// LookupHost is the workstation's resolver.
func (l *Lab) LookupHost(ctx context.Context, name string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{addr.Unmap()}, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w, err := l.World()
	if err != nil {
		return nil, err
	}
	addrs, code := resolver.Workstation(w, node.Resolvers(w, l.settings.Fault), l.settings.Fault).Addrs(name)
	server := net.JoinHostPort(world.FirewallAddr, "53")
	switch {
	case len(addrs) > 0:
		return addrs, nil
	case code == dns.RcodeServerFailure:
		return nil, &net.DNSError{Name: name, Server: server, Err: "server misbehaving", IsTemporary: true}
	}
	return nil, &net.DNSError{Name: name, Server: server, Err: "no such host", IsNotFound: true}
}

// Dial connects to a simulated host. It reaches nothing but the lab's own
// loopback listeners, and fails as the network would.
func (l *Lab) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: &net.AddrError{Err: "invalid port", Addr: portText}}
	}
	addrs, err := l.LookupHost(ctx, host)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	to := endpoint{strings.TrimRight(network, "46"), netip.AddrPortFrom(addrs[0], uint16(port))}
	remote := net.TCPAddrFromAddrPort(to.AddrPort)
	local, err := l.Loopback(to.network, to.AddrPort)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Addr: remote, Err: err}
	}
	conn, err := new(net.Dialer).DialContext(ctx, to.network, local)
	switch conn := conn.(type) {
	case *net.TCPConn:
		return tcpConn{conn, remote}, nil
	case *net.UDPConn:
		return udpConn{conn, net.UDPAddrFromAddrPort(to.AddrPort)}, nil
	}
	return nil, err
}

// endpoint is a port of a simulated host.
type endpoint struct {
	network string
	netip.AddrPort
}

// Loopback returns the listener that stands for a simulated host's port, for
// Dial and for programs that cannot be handed a dialer.
func (l *Lab) Loopback(network string, address netip.AddrPort) (string, error) {
	to := endpoint{network, address}
	if to.network != "tcp" && to.network != "udp" {
		return "", net.UnknownNetworkError(to.network)
	}
	w, err := l.World()
	if err != nil {
		return "", err
	}
	host, port := to.Addr().String(), to.Port()
	if real := l.options.Unbound; real != nil && host == world.FirewallAddr && port == 53 {
		if addr, err := netip.ParseAddrPort(real.Address); err != nil || !addr.Addr().IsLoopback() {
			return "", fmt.Errorf("the real Unbound's address %q is not on loopback", real.Address)
		}
		return real.Address, nil
	}
	guest, _ := node.At(w, l.settings.Fault, to.Addr())
	answersDNS := l.resolverAt(w, to.Addr()) != nil
	if port == 53 && answersDNS {
		return l.servers.at(to, l.serveDNS(to))
	}
	if start := l.service(w, to, guest); start != nil && to.network == "tcp" {
		return l.servers.at(to, start)
	}
	fixed := []string{world.FirewallAddr, world.ProxmoxAddr, world.RegistryAddr, world.WebAddr, world.DMEAddr, world.PublicAddr, world.PiHoleAddr}
	if answersDNS || guest.Up || slices.Contains(fixed, host) ||
		slices.Contains(w.Network.Live, to.Addr()) || slices.Contains(w.Network.Workstation, to.Addr()) {
		return "", os.NewSyscallError("connect", syscall.ECONNREFUSED)
	}
	return "", os.NewSyscallError("connect", syscall.EHOSTUNREACH)
}

func (l *Lab) resolverAt(w *world.World, addr netip.Addr) resolver.Server {
	return resolver.At(w, node.Resolvers(w, l.settings.Fault), addr)
}

// tcpConn and udpConn show the simulated peer in place of loopback.
type tcpConn struct {
	*net.TCPConn
	remote net.Addr
}

type udpConn struct {
	*net.UDPConn
	remote net.Addr
}

func (c tcpConn) RemoteAddr() net.Addr { return c.remote }
func (c udpConn) RemoteAddr() net.Addr { return c.remote }
