package kubeadm

import (
	"bytes"
	"context"
	"net/netip"
	"slices"
	"strings"
)

const routesFile = "/var/lib/snowiz/routes"

// Routes maps other nodes' pod ranges to their addresses.
type Routes map[netip.Prefix]netip.Addr

func (routes Routes) lines() (lines []string) {
	for pods, node := range routes {
		lines = append(lines, pods.String()+" "+node.String())
	}
	slices.Sort(lines)
	return lines
}

func (routes Routes) file() []byte {
	return []byte(strings.Join(append([]string{"# Written by snowiz."}, routes.lines()...), "\n"))
}

// Routed reports whether the machine has exactly these routes, in force and for its next boot.
func (r Report) Routed(routes Routes) bool {
	return r.Holds(routesFile, routes.file()) && slices.Equal(slices.Sorted(slices.Values(r.routes)), routes.lines())
}

// Route replaces the machine's routes to other nodes' shares of the pod range.
func (n Node) Route(ctx context.Context, pods netip.Prefix, routes Routes) error {
	return n.change(ctx, "routes", bytes.NewReader(routes.file()), Digest(routes.file()), pods.String())
}
