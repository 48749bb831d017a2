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

// guestEntry is a VM or container in the cluster's list of resources.
type guestEntry struct {
	node, name string
	container  bool
	down       bool // the node is offline, or no longer in the cluster
}

type inventory struct {
	listing sync.Mutex
	guests  map[int]guestEntry // from the last list; nil before the first

	searching sync.Mutex
	configs   map[int]Config
}

// list returns every guest that the token sees. It reuses the last list unless fresh is set.
func (c *Client) list(ctx context.Context, fresh bool) (map[int]guestEntry, error) {
	c.vms.listing.Lock()
	defer c.vms.listing.Unlock()
	if c.vms.guests != nil && !fresh {
		return c.vms.guests, nil
	}
	entries, err := get[[]struct {
		Type, Node, Status string
		Name, VMID         Text
	}](ctx, c, "list the VMs", "/cluster/resources")
	if err != nil {
		return nil, err
	}
	up, guests := map[string]bool{}, map[int]guestEntry{}
	for _, e := range entries {
		if e.Type == "node" {
			up[e.Node] = Node{Status: e.Status}.Online()
		}
	}
	for _, e := range entries {
		if e.Type == "qemu" || e.Type == "lxc" {
			guests[int(e.VMID.Int())] = guestEntry{node: e.Node, name: string(e.Name), container: e.Type == "lxc", down: !up[e.Node]}
		}
	}
	c.vms.guests = guests
	return guests, nil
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
	guests, err := c.list(ctx, true)
	if err != nil {
		return Search{}, err
	}
	vms := make([]VM, 0, len(guests))
	for _, id := range slices.Sorted(maps.Keys(guests)) {
		if !guests[id].container {
			vms = append(vms, VM{ID: id, Node: guests[id].node, Config: c.vms.configs[id]})
		}
	}
	var down sync.Map // nodes that failed although the list has them as up
	var group errgroup.Group
	group.SetLimit(16)
	for i, vm := range vms {
		if guests[vm.ID].down || vm.Config != nil && !match(vm) {
			continue
		}
		vms[i].Config = nil
		group.Go(func() (err error) {
			if _, failed := down.Load(vm.Node); failed {
				return nil
			}
			vms[i].Config, err = c.config(ctx, vm, "")
			apiErr, isAPIErr := errors.AsType[*Error](err)
			switch {
			case errors.Is(err, ErrNodeDown):
				down.Store(vm.Node, true)
			case !isAPIErr || apiErr.Status != http.StatusForbidden && !permanentError.MatchString(apiErr.Message):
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
		if _, failed := down.Load(vm.Node); failed || guests[vm.ID].down {
			search.Unread = append(search.Unread, VM{ID: vm.ID, Node: vm.Node, Config: Config{"name": guests[vm.ID].name}})
		} else if vm.Config != nil && match(vm) {
			search.Found = append(search.Found, vm)
		}
	}
	return search, err
}
