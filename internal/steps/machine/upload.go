package machine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// Uploads are the ISOs or disk images that an install puts on a Proxmox storage.
type Uploads struct {
	cluster *cluster.Cluster
	node    cluster.Node
	boot    Boot
}

// hasOwnImage reports whether the node boots an ISO that was made for it alone.
func (up Uploads) hasOwnImage() bool { return !up.boot.importsDisk() && !up.node.InFirstImage() }

// build returns the image that the node boots.
func (up Uploads) build() state.Build {
	if up.hasOwnImage() {
		return up.node.Facts().Image
	}
	return up.cluster.State.View().Build
}

// sharers returns the nodes that boot the same file on the same Proxmox node, this one among them.
func (up Uploads) sharers() []cluster.Node {
	if up.hasOwnImage() {
		return []cluster.Node{up.node}
	}
	return up.cluster.NodesWhere(func(n cluster.Node) bool {
		return n.IsVM() && n.Proxmox.Node == up.node.Proxmox.Node && (up.boot.importsDisk() || n.InFirstImage())
	})
}

// Uploader returns the node whose step uploads the file that this VM boots.
func (up Uploads) Uploader() cluster.Node { return up.sharers()[0] }

// UploadISOStep returns the step that uploads the node's ISO, which lies at the given path.
func UploadISOStep(m *VM, path func(state.Build) string) engine.Step {
	return engine.Step{
		ID: stepid.Upload, Title: "Upload",
		Observe: func(ctx context.Context) (engine.Finding, error) {
			return m.Uploads.Observe(ctx, engine.Todo("upload the ISO to %s on %s", m.node.Proxmox.ISOStorage, m.node.Proxmox.Node))
		},
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			// Another run may have made this cluster's VM since the checks.
			if m.node.First && m.node.Facts().VM.ID == 0 && m.node.VM.Existing == "" {
				if other, err := m.others.findConflict(ctx, m.others.sameCluster()); err != nil && other.Config.UUID() != m.marker() {
					return err
				}
			}
			build := m.Uploads.build()
			return m.Uploads.Send(ctx, r, path(build), build.SHA256, build.Size)
		},
		Owns: m.Uploads.Owned, Undo: m.Uploads.DeleteAll,
	}
}

// Observe returns todo until all of this build's file is on the storage.
func (up Uploads) Observe(ctx context.Context, todo engine.Finding) (engine.Finding, error) {
	size := up.build().Size
	switch {
	case !slices.ContainsFunc(up.sharers(), func(n cluster.Node) bool { return !n.Phase().Sealed() }):
		return engine.Done("no longer needed"), nil
	case size == 0:
		return todo, nil
	}
	// A storage that is shared shows the file that was uploaded through another Proxmox node.
	if whole, err := up.isComplete(ctx, size); err != nil || !whole {
		return todo, err
	}
	return engine.Done("%s", engine.Size(size)), nil
}

// Volume returns where this build's file goes. The name holds the build's ID, since Proxmox lists no
// checksum and silently overwrites a file of the same name. It holds the install's ID too, so that a
// state without a record of the file still recognises it.
func (up Uploads) Volume() proxmox.Volume {
	p, facts := up.node.Proxmox, up.cluster.State.Facts()
	stem := fmt.Sprintf("%s:%s/snowiz-%s-%s", p.ISOStorage, up.boot.Content(), up.cluster.Answers.Cluster.Name, up.build().ID)
	// The first release left the install out.
	if old := stem + "." + up.boot.Format; slices.Contains(facts.Volumes, state.Volume{ID: old, Node: p.Node}) {
		return proxmox.Volume{Node: p.Node, ID: old}
	}
	marker := facts.InstallID
	if up.hasOwnImage() {
		marker = up.node.Marker()
	}
	return proxmox.Volume{Node: p.Node, ID: stem + uploadTag(marker) + up.boot.Format}
}

func uploadTag(marker string) string { return fmt.Sprintf("-%.8s.", marker) }

// isOurs reports whether a volume is one that this install uploaded: the cluster's image for the first node, and a further node's own.
func (up Uploads) isOurs(id string) bool {
	facts := up.cluster.State.Facts()
	named := func(part string) bool { return strings.Contains(id, part) }
	return named("/snowiz-"+up.cluster.Answers.Cluster.Name+"-") && (facts.InstallID != "" && named(uploadTag(up.node.Marker())) || up.node.First && facts.Build.ID != "" && named(facts.Build.ID))
}

func (up Uploads) isComplete(ctx context.Context, want int64) (bool, error) {
	have, present, err := up.cluster.Proxmox().Size(ctx, up.Volume())
	return present && have == want, err
}

// Send uploads this build's file. It records the volume first, so that destroy finds it.
func (up Uploads) Send(ctx context.Context, r *engine.Reporter, path, checksum string, want int64) error {
	v := up.Volume()
	record := state.Volume{ID: v.ID, Node: v.Node}
	if up.hasOwnImage() {
		record.For = up.node.Name
	}
	if slices.Contains(up.cluster.State.View().Volumes, record) {
		// An earlier upload may have arrived, and still be on its way into the storage.
		if err := up.cluster.Proxmox().WaitForUploads(ctx); err != nil {
			return err
		}
		if whole, err := up.isComplete(ctx, want); err != nil || whole {
			return err
		}
	} else if err := up.cluster.State.Update(func(f *state.Facts) { f.Volumes = append(f.Volumes, record) }); err != nil {
		return err
	}
	go flush(path)
	return up.cluster.Proxmox().Upload(ctx, v, path, checksum, r.Transfer("Uploading to "+v.Storage()))
}

// flush writes a new image to the disk while the network is the limit. Left to the kernel, that may
// happen just when the seal is saved, which then waits for it. Nothing depends on the result.
func flush(path string) {
	if file, err := os.Open(path); err == nil {
		_ = errors.Join(file.Sync(), file.Close())
	}
}
