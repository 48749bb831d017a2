package proxmox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"golang.org/x/sync/errgroup"
)

// VM is a virtual machine as it was last read.
type VM struct {
	ID     int
	Node   string
	Config Config // the settings that are in force
	// Pending holds changes that wait for the next start, or that a failed update
	// left behind. An empty value deletes its setting.
	Pending Config
	Running bool
	HA      string // its state with the high-availability manager; "" if it has none
}

// Next returns the settings that the VM will have at its next start.
func (vm VM) Next() Config {
	next := Config{}
	maps.Copy(next, vm.Config)
	maps.Copy(next, vm.Pending)
	maps.DeleteFunc(next, func(_, value string) bool { return value == "" })
	return next
}

func (vm VM) String() string { return fmt.Sprintf("VM %d on %s", vm.ID, vm.Node) }

func (vm VM) path(more ...string) string {
	return apiPath(append([]string{"nodes", vm.Node, "qemu", strconv.Itoa(vm.ID)}, more...)...)
}

// The reasons why a VMID may not lead to a VM.
var (
	ErrNoVM   = errors.New("there is no such VM")
	ErrHidden = errors.New("the ID is taken by a guest that the token may not see")
)

// config reads a VM's settings with the pending ones as if applied, or those of a snapshot.
func (c *Client) config(ctx context.Context, vm VM, query string) (Config, error) {
	raw, err := get[map[string]Text](ctx, c, "read the settings of "+vm.String(), vm.path("config")+query)
	if err != nil {
		return nil, err
	}
	config := Config{}
	for key, value := range raw {
		config[key] = string(value)
	}
	return config, nil
}

// VM reads a VM, wherever in the cluster it is now.
func (c *Client) VM(ctx context.Context, id int) (VM, error) {
	vm, err := c.locate(ctx, id, false)
	// A VM that is new, migrated, deleted or hidden since the last list gets a refusal too.
	if _, isAPIErr := errors.AsType[*Error](err); vm.Node != "" && isAPIErr || errors.Is(err, ErrNoVM) || errors.Is(err, ErrNodeDown) {
		vm, err = c.locate(ctx, id, true)
	}
	if !errors.Is(err, ErrNoVM) || vm.Node != "" {
		return vm, err
	}
	_, freeErr := get[Text](ctx, c, fmt.Sprintf("look for VM %d", id), "/cluster/nextid?vmid="+strconv.Itoa(id))
	if apiErr, ok := errors.AsType[*Error](freeErr); ok && apiErr.Fields["vmid"] != "" {
		// It may have been made a moment ago.
		if vm, err = c.locate(ctx, id, true); errors.Is(err, ErrNoVM) {
			err = fmt.Errorf("VM %d: %w", id, ErrHidden)
		}
		return vm, err
	}
	return vm, cmp.Or(freeErr, err)
}

// locate reads a VM on the node where the list has it.
func (c *Client) locate(ctx context.Context, id int, fresh bool) (VM, error) {
	guests, err := c.list(ctx, fresh)
	entry, listed := guests[id]
	vm := VM{ID: id, Node: entry.node}
	switch {
	case err != nil:
		return vm, err
	case !listed:
		return vm, fmt.Errorf("VM %d: %w", id, ErrNoVM)
	case entry.container:
		return vm, fmt.Errorf("%d is a container's ID, so %w", id, ErrNoVM)
	case entry.down:
		return vm, fmt.Errorf("%s: %w", vm, ErrNodeDown)
	}
	var status VM
	var group errgroup.Group
	group.Go(func() (err error) {
		status, err = c.Status(ctx, vm)
		return err
	})
	// This one request tells what is in force from what is only pending.
	settings, err := getShared[[]struct {
		Key                    string
		Value, Pending, Delete Text
	}](ctx, c, "read the settings of "+vm.String(), vm.path("pending"))
	if err = cmp.Or(err, group.Wait()); err != nil {
		return vm, err
	}
	status.Config, status.Pending = Config{}, Config{}
	for _, s := range settings {
		if s.Value != "" {
			status.Config[s.Key] = string(s.Value)
		}
		if s.Pending != "" || s.Delete.Int() > 0 {
			status.Pending[s.Key] = string(s.Pending)
		}
	}
	return status, nil
}

// Status returns the VM with a fresh Running and HA.
func (c *Client) Status(ctx context.Context, vm VM) (VM, error) {
	current, err := getShared[struct {
		Status string
		HA     struct{ Managed, State Text }
	}](ctx, c, "read the status of "+vm.String(), vm.path("status", "current"))
	vm.Running, vm.HA = current.Status == "running", ""
	if current.HA.Managed.Bool() {
		vm.HA = cmp.Or(string(current.HA.State), "queued")
	}
	return vm, err
}
