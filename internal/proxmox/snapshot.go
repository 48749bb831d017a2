package proxmox

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// SnapshotPrivilege allows taking, rolling back to and deleting snapshots.
const SnapshotPrivilege = "VM.Snapshot"

// Snapshot is one snapshot of one VM.
type Snapshot struct {
	Name, Description string
	Time              time.Time
	Unfinished        bool
}

// Snapshots returns a VM's snapshots, the oldest first.
func (c *Client) Snapshots(ctx context.Context, vm VM) (snapshots []Snapshot, err error) {
	rows, err := get[[]struct {
		Name, Description, Snapstate string
		Snaptime                     Text
	}](ctx, c, "list the snapshots of "+vm.String(), vm.path("snapshot"))
	for _, row := range rows {
		if row.Name != "current" {
			snapshots = append(snapshots, Snapshot{row.Name, row.Description, time.Unix(row.Snaptime.Int(), 0), row.Snapstate != ""})
		}
	}
	slices.SortFunc(snapshots, func(a, b Snapshot) int { return cmp.Or(a.Time.Compare(b.Time), strings.Compare(a.Name, b.Name)) })
	return snapshots, err
}

// SnapshotNames returns the names of a VM's snapshots, the oldest first.
func (c *Client) SnapshotNames(ctx context.Context, vm VM) (names []string, err error) {
	snapshots, err := c.Snapshots(ctx, vm)
	for _, s := range snapshots {
		names = append(names, s.Name)
	}
	return names, err
}

// SnapshotConfig returns the settings that a snapshot holds.
func (c *Client) SnapshotConfig(ctx context.Context, vm VM, name string) (Config, error) {
	return c.config(ctx, vm, "?snapshot="+url.QueryEscape(name))
}

// CanSnapshot reports whether every disk of a VM is on a storage, and in a format, that takes snapshots.
func (c *Client) CanSnapshot(ctx context.Context, vm VM) (bool, error) {
	answer, err := get[struct{ HasFeature Text }](ctx, c, "ask whether "+vm.String()+" takes snapshots", vm.path("feature")+"?feature=snapshot")
	return answer.HasFeature.Bool(), err
}

// TakeSnapshot saves a VM's disks and settings, without its memory.
func (c *Client) TakeSnapshot(ctx context.Context, vm VM, name, description string) error {
	return c.write(ctx, "take a snapshot of "+vm.String(), http.MethodPost, vm.path("snapshot"), Config{"snapname": name, "description": description})
}

// RollBack gives a VM the disks and settings of a snapshot, and leaves it off.
func (c *Client) RollBack(ctx context.Context, vm VM, name string) error {
	return c.write(ctx, "roll back "+vm.String(), http.MethodPost, vm.path("snapshot", name, "rollback"), Config{})
}

// DeleteSnapshot deletes one that exists.
func (c *Client) DeleteSnapshot(ctx context.Context, vm VM, name string) error {
	return c.write(ctx, "delete a snapshot of "+vm.String(), http.MethodDelete, vm.path("snapshot", name), nil)
}

// KeepsFiles reports whether disks on the storage are files, which take snapshots only as qcow2.
func (s Storage) KeepsFiles() bool { return slices.Contains([]string{"dir", "nfs", "cifs"}, s.Type) }

// RollsBackOnlyToNewest reports whether the storage keeps a VM from going back past a newer snapshot.
// Thick LVM takes snapshots only as volume chains, which have that rule too.
func (s Storage) RollsBackOnlyToNewest() bool { return s.Type == "zfspool" || s.Type == "lvm" }
