package resolver

import (
	"slices"
	"strings"

	"snowiz/internal/lab/world"
)

// SearchList returns the search line that NetworkManager writes on a node that
// boots the image: the connection's domains or DHCP's, then the host name's.
func SearchList(w *world.World, image *world.Image) []string {
	search := w.Network.DHCPSearch
	if image.Static != nil {
		search = image.Static.Search
	} else if image.OwnDNS != nil {
		search = image.OwnDNS.Search
	}
	if _, domain, dotted := strings.Cut(image.Hostname, "."); dotted {
		return append(slices.Clone(search), domain)
	}
	return search
}
