package proxmox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// The kinds of content that a storage may hold.
const (
	ContentDisks  = "images"
	ContentISO    = "iso"
	ContentImport = "import"
)

// Storage is a place for disks or files, as one node sees it.
type Storage struct {
	Name    string `json:"storage"`
	Type    string `json:"type"`
	Content string `json:"content"`
	Active  Text   `json:"active"`
	Free    Text   `json:"avail"`
	Shared  Text   `json:"shared"`
}

// Holds reports whether the storage takes a kind of content.
func (s Storage) Holds(content string) bool {
	return slices.Contains(strings.Split(s.Content, ","), content)
}

// Thin reports whether a storage's disks take their space only as they fill.
func (c *Client) Thin(ctx context.Context, s Storage) (bool, error) {
	if s.Type != "zfspool" {
		return s.Type != "lvm" && s.Type != "iscsi", nil
	}
	pools, err := get[[]struct{ Storage, Sparse Text }](ctx, c, "read the settings of the storage "+s.Name, "/storage?type=zfspool")
	for _, pool := range pools {
		if string(pool.Storage) == s.Name {
			return pool.Sparse.Bool(), nil
		}
	}
	return false, err
}

// Storages lists, by name, the enabled storages of a host that the token may see.
func (c *Client) Storages(ctx context.Context, node string) ([]Storage, error) {
	storages, err := get[[]Storage](ctx, c, "list the storages of "+node, apiPath("nodes", node, "storage")+"?enabled=1")
	slices.SortFunc(storages, func(a, b Storage) int { return strings.Compare(a.Name, b.Name) })
	return storages, err
}

// Volume is a file on a storage.
type Volume struct {
	Node string
	ID   string // STORAGE:CONTENT/NAME
}

// Storage returns the name of the volume's storage.
func (v Volume) Storage() string {
	storage, _, _ := v.parts()
	return storage
}

func (v Volume) parts() (storage, content, name string) {
	storage, file, _ := strings.Cut(v.ID, ":")
	content, name, _ = strings.Cut(file, "/")
	return storage, content, name
}

// Size returns how many bytes of a volume are there, and whether it is at all.
func (c *Client) Size(ctx context.Context, v Volume) (size int64, present bool, err error) {
	storage, content, _ := v.parts()
	sizes, err := c.content(ctx, v.Node, storage, "content="+url.QueryEscape(content))
	size, present = sizes[v.ID]
	return size, present, err
}

// Files returns the IDs of a storage's volumes of one kind, in order.
func (c *Client) Files(ctx context.Context, node, storage, content string) ([]string, error) {
	sizes, err := c.content(ctx, node, storage, "content="+url.QueryEscape(content))
	return slices.Sorted(maps.Keys(sizes)), err
}

// VolumesOf returns the IDs of a storage's volumes that carry a VM's number, in order.
func (c *Client) VolumesOf(ctx context.Context, vm VM, storage string) ([]string, error) {
	sizes, err := c.content(ctx, vm.Node, storage, "vmid="+strconv.Itoa(vm.ID))
	return slices.Sorted(maps.Keys(sizes)), err
}

func (c *Client) content(ctx context.Context, node, storage, filter string) (map[string]int64, error) {
	files, err := get[[]struct {
		VolID string
		Size  Text
	}](ctx, c, "list the storage "+storage, apiPath("nodes", node, "storage", storage, "content")+"?"+filter)
	sizes := map[string]int64{}
	for _, f := range files {
		sizes[f.VolID] = f.Size.Int()
	}
	return sizes, err
}

// OnOnlineNode returns the volume on a node that is up: its own, or another if the storage is shared.
func (c *Client) OnOnlineNode(ctx context.Context, v Volume) (Volume, error) {
	nodes, err := c.Nodes(ctx)
	nodes = slices.DeleteFunc(nodes, func(n Node) bool { return !n.Online() })
	if err != nil || slices.ContainsFunc(nodes, func(n Node) bool { return n.Name == v.Node }) {
		return v, err
	}
	for _, n := range nodes {
		storages, err := c.Storages(ctx, n.Name)
		if err != nil && !errors.Is(err, ErrNodeDown) {
			return v, err
		}
		if slices.ContainsFunc(storages, func(s Storage) bool { return s.Name == v.Storage() && s.Shared.Bool() }) {
			return Volume{Node: n.Name, ID: v.ID}, nil
		}
	}
	return v, fmt.Errorf("%s on %s: %w", v.ID, v.Node, ErrNodeDown)
}

// Delete removes a volume. It needs Datastore.Allocate.
func (c *Client) Delete(ctx context.Context, v Volume) error {
	return c.write(ctx, "delete "+v.ID, http.MethodDelete, apiPath("nodes", v.Node, "storage", v.Storage(), "content", v.ID), nil)
}
