package steps

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
)

func (in *Install) upload() engine.Step {
	return engine.Step{
		ID: Upload, Title: "Upload", Groups: []string{groupSNO}, Needs: []string{Image},
		Observe: func(ctx context.Context) (engine.Finding, error) {
			return in.observeUpload(ctx, in.isoVolume(), engine.Todo("upload the ISO to %s on %s", in.Answers.Proxmox.ISOStorage, in.Answers.Proxmox.Node))
		},
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			// Another run may have made this cluster's VM since the checks.
			if in.State.Facts().VM.ID == 0 && in.Answers.VM.Existing == "" {
				if rival, err := in.findRival(ctx, in.isTwin()); err != nil && rival.Config.UUID() != in.marker() {
					return err
				}
			}
			build := in.State.Facts().Build
			return in.sendVolume(ctx, r, in.isoVolume(), in.isoPath(build), build.SHA256, build.Size)
		},
		Owns: in.ownedVolumes, Undo: in.deleteVolumes,
	}
}

// observeUpload finds todo until this build's volume is on the storage, whole.
func (in *Install) observeUpload(ctx context.Context, v proxmox.Volume, todo engine.Finding) (engine.Finding, error) {
	facts := in.State.Facts()
	switch {
	case facts.Sealed():
		return engine.Done("sealed"), nil
	case facts.Build.Size == 0:
		return todo, nil
	}
	if whole, err := in.hasVolume(ctx, v, facts.Build.Size); err != nil || !whole {
		return todo, err
	}
	return engine.Done("%s", engine.Size(facts.Build.Size)), nil
}

func (in *Install) isoVolume() proxmox.Volume { return in.uploadVolume(proxmox.ContentISO, "iso") }

// uploadVolume names the build, since Proxmox lists no checksum and silently
// overwrites a file of the same name. It names the install too, so that a state
// that has lost its record of the file still knows it for its own.
func (in *Install) uploadVolume(content, extension string) proxmox.Volume {
	p, facts := in.Answers.Proxmox, in.State.Facts()
	stem := fmt.Sprintf("%s:%s/snowiz-%s-%s", p.ISOStorage, content, in.Answers.Cluster.Name, facts.Build.ID)
	// The first release left the install out.
	if old := stem + "." + extension; slices.Contains(facts.Volumes, state.Volume{ID: old, Node: p.Node}) {
		return proxmox.Volume{Node: p.Node, ID: old}
	}
	return proxmox.Volume{Node: p.Node, ID: stem + uploadMark(facts) + extension}
}

func uploadMark(facts state.Facts) string { return fmt.Sprintf("-%.8s.", facts.InstallID) }

// isOurUpload reports whether a volume is one that this install uploaded.
func (in *Install) isOurUpload(id string) bool {
	facts := in.State.Facts()
	named := func(part string) bool { return strings.Contains(id, part) }
	return named("/snowiz-"+in.Answers.Cluster.Name+"-") && (facts.InstallID != "" && named(uploadMark(facts)) || facts.Build.ID != "" && named(facts.Build.ID))
}

func (in *Install) hasVolume(ctx context.Context, v proxmox.Volume, want int64) (bool, error) {
	have, present, err := in.Proxmox().Size(ctx, v)
	return present && have == want, err
}

// sendVolume uploads a file, which destroy will then know for ours.
func (in *Install) sendVolume(ctx context.Context, r *engine.Reporter, v proxmox.Volume, path, checksum string, want int64) error {
	record := state.Volume{ID: v.ID, Node: v.Node}
	if slices.Contains(in.State.Facts().Volumes, record) {
		// An earlier upload may have arrived, and still be on its way into the storage.
		if err := in.Proxmox().WaitForUploads(ctx); err != nil {
			return err
		}
		if whole, err := in.hasVolume(ctx, v, want); err != nil || whole {
			return err
		}
	} else if err := in.State.Update(func(f *state.Facts) { f.Volumes = append(f.Volumes, record) }); err != nil {
		return err
	}
	return in.Proxmox().Upload(ctx, v, path, checksum, r.Transfer("Uploading to "+v.Storage()))
}
