package machine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
)

// owner returns what state.Volume.For is for the files that this node deletes. The first node deletes the cluster's.
func (up Uploads) owner() string {
	if up.node.First {
		return ""
	}
	return up.node.Name
}

// Recorded returns the node's volumes that are on record.
func (up Uploads) Recorded() []state.Volume {
	return slices.DeleteFunc(slices.Clone(up.cluster.State.View().Volumes), func(v state.Volume) bool { return v.For != up.owner() })
}

// list returns the recorded volumes, and those that only their names show to
// be ours: a state that was restored in the middle of a rebuild has no record of them.
func (up Uploads) list(ctx context.Context) []state.Volume {
	volumes, p := up.Recorded(), up.node.Proxmox
	if !up.node.Facts().VM.Seen() || p.TokenSecret.IsZero() || !up.node.First && !up.hasOwnImage() {
		return volumes
	}
	places := []string{p.Node}
	for _, n := range up.cluster.Nodes() {
		if up.node.First && n.IsVM() && !slices.Contains(places, n.Proxmox.Node) {
			places = append(places, n.Proxmox.Node)
		}
	}
	for _, place := range places {
		// Nothing is known to be there, so a storage that cannot be listed is no error.
		var files []string
		if v, err := up.cluster.Proxmox().OnOnlineNode(ctx, proxmox.Volume{Node: place, ID: p.ISOStorage + ":"}); err == nil {
			files, _ = up.cluster.Proxmox().Files(ctx, v.Node, p.ISOStorage, up.boot.Content())
		}
		for _, id := range files {
			if up.isOurs(id) && !slices.ContainsFunc(volumes, func(v state.Volume) bool { return v.ID == id }) {
				volumes = append(volumes, state.Volume{ID: id, Node: place, For: up.owner()})
			}
		}
	}
	return volumes
}

// upload is one of our files as it is now.
type upload struct {
	proxmox.Volume      // on a node that is up, if there is one
	present        bool // a file on a node that is down is taken to be present
	// left says why it cannot be deleted, or is empty. That is no error: the
	// record stays, so that a later run tries again.
	left string
}

func (up Uploads) inspect(ctx context.Context, v state.Volume) (u upload, err error) {
	if u.Volume, err = up.cluster.Proxmox().OnOnlineNode(ctx, proxmox.Volume{Node: v.Node, ID: v.ID}); err == nil {
		_, u.present, err = up.cluster.Proxmox().Size(ctx, u.Volume)
	}
	if errors.Is(err, proxmox.ErrNodeDown) {
		return upload{u.Volume, true, fmt.Sprintf("%s cannot be deleted while %s is offline", v.ID, v.Node)}, nil
	}
	if err != nil || !u.present {
		return u, err
	}
	lacks, err := up.cluster.Proxmox().Lacks(ctx, deleteNeed(u.Storage()))
	if len(lacks) > 0 {
		u.left = mayNotDelete(v.ID)
	}
	return u, err
}

func mayNotDelete(id string) string {
	return fmt.Sprintf("the token may not delete %s, which needs Datastore.Allocate", id)
}

func (u upload) warning() engine.Warning {
	text := u.left
	if strings.HasSuffix(u.ID, ".iso") {
		text += "; it holds your pull secret and the cluster's admin key"
	}
	return engine.Warning{Text: text, Hint: fmt.Sprintf("as root on %s, run: pvesm free %s", u.Node, u.ID)}
}

// Owned lists what DeleteAll would do, a line for each upload.
func (up Uploads) Owned(ctx context.Context) (owned []string, err error) {
	for _, v := range up.list(ctx) {
		var u upload
		if err == nil { // one refused login is enough
			u, err = up.inspect(ctx, v)
		}
		if err == nil && u.left != "" {
			owned = append(owned, "leave a file on Proxmox: "+u.left)
		} else {
			owned = append(owned, "delete "+v.ID+" on "+v.Node)
		}
	}
	return owned, err
}

// ObserveDeleted reports whether DeleteAll has nothing left that it can do,
// and warns of each upload that still cannot be deleted.
func (up Uploads) ObserveDeleted(ctx context.Context) (left []engine.Warning, finished bool, err error) {
	for _, v := range up.list(ctx) {
		if !v.Refused {
			return nil, false, nil
		}
		u, err := up.inspect(ctx, v)
		if err != nil || u.left == "" {
			return nil, false, err
		}
		left = append(left, u.warning())
	}
	return left, true, nil
}

// DeleteAll deletes all that snowiz uploaded. What has to stay is recorded and warned of.
func (up Uploads) DeleteAll(ctx context.Context, r *engine.Reporter) error {
	if len(up.Recorded()) > 0 {
		if err := up.cluster.Proxmox().WaitForUploads(ctx); err != nil {
			return err
		}
	}
	for _, v := range up.list(ctx) {
		u, err := up.inspect(ctx, v)
		if err == nil && u.present && u.left == "" {
			if err = up.cluster.Proxmox().Delete(ctx, u.Volume); proxmox.HasStatus(err, http.StatusForbidden) {
				u.left, err = mayNotDelete(v.ID), nil
			}
		}
		if err != nil {
			return err
		}
		if v.Refused = u.left != ""; v.Refused {
			r.Warn(u.warning())
		}
		err = up.cluster.State.Update(func(f *state.Facts) {
			f.Volumes = slices.DeleteFunc(f.Volumes, func(saved state.Volume) bool { return saved.ID == v.ID && saved.Node == v.Node })
			if v.Refused {
				f.Volumes = append(f.Volumes, v)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
