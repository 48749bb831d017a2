package proxmox

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Cache lets the clients of one run share what they have read about each
// server's VMs, so that a search reads no VM twice. The zero value is ready.
type Cache struct{ servers sync.Map }

// Share makes the client use the cache, and returns it. A nil cache changes nothing.
func (c *Client) Share(cache *Cache) *Client {
	if cache != nil {
		shared, _ := cache.servers.LoadOrStore(c.login.URL+" "+c.login.TokenID, c.vms)
		c.vms = shared.(*inventory)
	}
	return c
}

// place is where the cluster's list has a VM.
type place struct {
	node, name string
	container  bool
	down       bool // the node is offline, or no longer in the cluster
}

type inventory struct {
	listing sync.Mutex
	places  map[int]place // from the last list; nil before the first

	searching sync.Mutex
	configs   map[int]Config
}

// list returns every guest that the token sees. Unless it must be fresh, the last list serves.
func (c *Client) list(ctx context.Context, fresh bool) (map[int]place, error) {
	c.vms.listing.Lock()
	defer c.vms.listing.Unlock()
	if c.vms.places != nil && !fresh {
		return c.vms.places, nil
	}
	entries, err := get[[]struct {
		Type, Node, Status string
		Name, VMID         Text
	}](ctx, c, "list the VMs", "/cluster/resources")
	if err != nil {
		return nil, err
	}
	up, places := map[string]bool{}, map[int]place{}
	for _, e := range entries {
		if e.Type == "node" {
			up[e.Node] = Node{Status: e.Status}.Online()
		}
	}
	for _, e := range entries {
		if e.Type == "qemu" || e.Type == "lxc" {
			places[int(e.VMID.Int())] = place{node: e.Node, name: string(e.Name), container: e.Type == "lxc", down: !up[e.Node]}
		}
	}
	c.vms.places = places
	return places, nil
}

// Search is the result of Find. Its VMs have their settings, but no status.
type Search struct {
	Found []VM
	// Unread are on nodes that are down. At most their names are known.
	Unread []VM
}

// Find returns, by VMID, the VMs whose settings match. The list is always fresh.
// Settings that an earlier search has read are read again only if they match.
func (c *Client) Find(ctx context.Context, match func(VM) bool) (Search, error) {
	c.vms.searching.Lock()
	defer c.vms.searching.Unlock()
	places, err := c.list(ctx, true)
	if err != nil {
		return Search{}, err
	}
	vms := make([]VM, 0, len(places))
	for _, id := range slices.Sorted(maps.Keys(places)) {
		if !places[id].container {
			vms = append(vms, VM{ID: id, Node: places[id].node, Config: c.vms.configs[id]})
		}
	}
	var down sync.Map // nodes that failed although the list has them as up
	var group errgroup.Group
	group.SetLimit(16)
	for i, vm := range vms {
		if places[vm.ID].down || vm.Config != nil && !match(vm) {
			continue
		}
		vms[i].Config = nil
		group.Go(func() (err error) {
			if _, failed := down.Load(vm.Node); failed {
				return nil
			}
			vms[i].Config, err = c.config(ctx, vm, "")
			refusal, refused := errors.AsType[*Error](err)
			switch {
			case errors.Is(err, ErrNodeDown):
				down.Store(vm.Node, true)
			case !refused || refusal.Status != http.StatusForbidden && !lasting.MatchString(refusal.Message):
				return err
			}
			return nil // or it was deleted or hidden since it was listed
		})
	}
	err = group.Wait()
	var search Search
	c.vms.configs = map[int]Config{}
	for _, vm := range vms {
		if vm.Config != nil && !vm.Config.Creating() {
			c.vms.configs[vm.ID] = vm.Config
		}
		if _, failed := down.Load(vm.Node); failed || places[vm.ID].down {
			search.Unread = append(search.Unread, VM{ID: vm.ID, Node: vm.Node, Config: Config{"name": places[vm.ID].name}})
		} else if vm.Config != nil && match(vm) {
			search.Found = append(search.Found, vm)
		}
	}
	return search, err
}
