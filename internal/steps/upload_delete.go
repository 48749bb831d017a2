package steps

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

// uploads returns the recorded volumes, and those that only their names show to
// be ours: a state that was restored in the middle of a rebuild has no record of them.
func (in *Install) uploads(ctx context.Context) []state.Volume {
	facts, p := in.State.Facts(), in.Answers.Proxmox
	if !facts.VM.Seen() || p.TokenSecret.IsZero() {
		return facts.Volumes
	}
	content, _ := in.uploadNeed()
	// Nothing is known to be there, so a storage that cannot be listed holds nothing up.
	var files []string
	if v, err := in.Proxmox().OnOnlineNode(ctx, proxmox.Volume{Node: p.Node, ID: p.ISOStorage + ":"}); err == nil {
		files, _ = in.Proxmox().Files(ctx, v.Node, p.ISOStorage, content)
	}
	for _, id := range files {
		if in.isOurUpload(id) && !slices.ContainsFunc(facts.Volumes, func(v state.Volume) bool { return v.ID == id }) {
			facts.Volumes = append(facts.Volumes, state.Volume{ID: id, Node: p.Node})
		}
	}
	return facts.Volumes
}

// upload is one of our files as it is now.
type upload struct {
	proxmox.Volume      // on a node that is up, if there is one
	present        bool // or, on a node that is down, taken to be
	// left says why it cannot be deleted, or is empty. That holds nothing up: the
	// record stays, so that a later run tries again.
	left string
}

func (in *Install) inspectUpload(ctx context.Context, v state.Volume) (u upload, err error) {
	if u.Volume, err = in.Proxmox().OnOnlineNode(ctx, proxmox.Volume{Node: v.Node, ID: v.ID}); err == nil {
		_, u.present, err = in.Proxmox().Size(ctx, u.Volume)
	}
	if errors.Is(err, proxmox.ErrNodeDown) {
		return upload{u.Volume, true, fmt.Sprintf("%s cannot be deleted while %s is offline", v.ID, v.Node)}, nil
	}
	if err != nil || !u.present {
		return u, err
	}
	lacks, err := in.Proxmox().Lacks(ctx, deleteNeed(u.Storage()))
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

func (in *Install) ownedVolumes(ctx context.Context) (owned []string, err error) {
	for _, v := range in.uploads(ctx) {
		var u upload
		if err == nil { // one refused login is enough
			u, err = in.inspectUpload(ctx, v)
		}
		if err == nil && u.left != "" {
			owned = append(owned, "leave a file on Proxmox: "+u.left)
		} else {
			owned = append(owned, "delete "+v.ID+" on "+v.Node)
		}
	}
	return owned, err
}

// observeDeleted reports whether deleteVolumes has nothing left that it can do,
// and warns of each upload that still cannot be deleted.
func (in *Install) observeDeleted(ctx context.Context) (left []engine.Warning, settled bool, err error) {
	for _, v := range in.uploads(ctx) {
		if !v.Refused {
			return nil, false, nil
		}
		u, err := in.inspectUpload(ctx, v)
		if err != nil || u.left == "" {
			return nil, false, err
		}
		left = append(left, u.warning())
	}
	return left, true, nil
}

// deleteVolumes deletes all that snowiz uploaded. What has to stay is recorded and warned of.
func (in *Install) deleteVolumes(ctx context.Context, r *engine.Reporter) error {
	if len(in.State.Facts().Volumes) > 0 {
		if err := in.Proxmox().WaitForUploads(ctx); err != nil {
			return err
		}
	}
	for _, v := range in.uploads(ctx) {
		u, err := in.inspectUpload(ctx, v)
		if err == nil && u.present && u.left == "" {
			if err = in.Proxmox().Delete(ctx, u.Volume); proxmox.HasStatus(err, http.StatusForbidden) {
				u.left, err = mayNotDelete(v.ID), nil
			}
		}
		if err != nil {
			return err
		}
		if v.Refused = u.left != ""; v.Refused {
			r.Warn(u.warning())
		}
		err = in.State.Update(func(f *state.Facts) {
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
