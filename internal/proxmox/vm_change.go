package proxmox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// NextID returns the lowest free VMID that is not among those excepted. It reserves nothing.
func (c *Client) NextID(ctx context.Context, except ...int) (int, error) {
	const action = "ask for a free VMID"
	lowest, err := get[Text](ctx, c, action, "/cluster/nextid")
	id := int(lowest.Int())
	if err != nil || !slices.Contains(except, id) {
		return id, err
	}
	for id++; ; id++ {
		if slices.Contains(except, id) {
			continue
		}
		_, err := get[Text](ctx, c, action, "/cluster/nextid?vmid="+strconv.Itoa(id))
		if apiErr, ok := errors.AsType[*Error](err); !ok || !strings.Contains(apiErr.Fields["vmid"], "already exists") {
			return id, err
		}
	}
}

// Create makes a VM with its Config.
func (c *Client) Create(ctx context.Context, vm VM) error {
	params := maps.Clone(vm.Config)
	params["vmid"] = strconv.Itoa(vm.ID)
	return c.write(ctx, "create "+vm.String(), http.MethodPost, apiPath("nodes", vm.Node, "qemu"), params)
}

// IsTaken reports whether Create lost the race for its VMID. Proxmox says so at
// once; an "already exists" from the task is about a volume.
func IsTaken(err error) bool {
	apiErr, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(apiErr.Message, "already exists")
}

// IsVolumeInTheWay reports whether Create met a left-over volume with the new VM's number.
func IsVolumeInTheWay(err error) bool {
	failed, ok := errors.AsType[*TaskError](err)
	return ok && strings.Contains(failed.Message, "already exists")
}

// Configure changes settings, and removes those whose value is empty. It fails
// if the VM has changed since it was read. A new disk is made on every call.
//
// The keys apply in no order, and a failure leaves some of them pending. Send
// alone any key that depends on another, or whose failure must change nothing.
func (c *Client) Configure(ctx context.Context, vm VM, changes Config) error {
	return c.configure(ctx, http.MethodPost, vm, changes)
}

// ConfigureAtOnce is Configure with no task to wait for. It suits only quick
// changes: those to a stopped VM that make no disk.
func (c *Client) ConfigureAtOnce(ctx context.Context, vm VM, changes Config) error {
	return c.configure(ctx, http.MethodPut, vm, changes)
}

func (c *Client) configure(ctx context.Context, method string, vm VM, changes Config) error {
	params := Config{"digest": vm.Config["digest"]}
	var removed []string
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if params[key] = changes[key]; changes[key] == "" {
			removed = append(removed, key)
		}
	}
	params["delete"] = strings.Join(removed, ",")
	maps.DeleteFunc(params, func(_, value string) bool { return value == "" })
	return c.write(ctx, "change "+vm.String(), method, vm.path("config"), params)
}

// Grow enlarges a disk to a size, which it may already have.
func (c *Client) Grow(ctx context.Context, vm VM, disk string, gib int64) error {
	return c.write(ctx, "grow the disk of "+vm.String(), http.MethodPut, vm.path("resize"), Config{"disk": disk, "size": fmt.Sprintf("%dG", gib)})
}

// IsInSnapshot reports whether Configure could not delete a disk that a snapshot holds.
func IsInSnapshot(err error) bool {
	return err != nil && strings.Contains(err.Error(), "volume is still in use")
}

// Destroy deletes a stopped VM with the disks that its settings name. Other
// disks that happen to carry its number are left.
func (c *Client) Destroy(ctx context.Context, vm VM) error {
	return c.write(ctx, "delete "+vm.String(), http.MethodDelete, vm.path()+"?purge=1", nil)
}
