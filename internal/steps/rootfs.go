package steps

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/download"
	"snowiz/internal/engine"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
)

// RootFS is the ID of the step that waits for the user to host a minimal ISO's root file system.
const RootFS = "rootfs"

const minimalISOCheck = "minimal-iso"

// minimalISO says, before the build, what a minimal ISO asks of the user's network.
func minimalISO(a *answers.Answers, sealed bool) engine.Check {
	return engine.Check{
		Name: minimalISOCheck, Steps: []string{Image}, Keys: []string{"image.minimal", "image.bootArtifactsURL"}, NotNeeded: sealed || !a.Image.Minimal,
		Run: func(context.Context) engine.Outcome {
			var f faults
			if !a.Node.DHCP {
				f.Add(engine.VerdictWarn, "leave image.minimal out if that network has no DHCP server",
					"a minimal ISO downloads its root file system before the node has its static address, so its network must offer DHCP too")
			}
			if a.Image.BootArtifactsURL != "" {
				f.Add(engine.VerdictWarn, "after the build, snowiz names the file and stops until it is there",
					"you must put the build's %s on your server, at %s", openshift.RootFSName, rootFSURL(a))
			}
			return f.OrPass("the node gets its root file system from the vendor, with an address from DHCP")
		},
	}
}

func rootFSURL(a *answers.Answers) string {
	return strings.TrimSuffix(a.Image.BootArtifactsURL, "/") + "/" + openshift.RootFSName
}

// withRootFS puts the rootfs step before the upload, so that neither a boot nor
// a rebuild's erasing of the old disks happens while the file is missing.
func withRootFS(in *Install, list []engine.Step) []engine.Step {
	if in.Answers.Image.BootArtifactsURL == "" {
		return list
	}
	url := rootFSURL(in.Answers)
	observe := func(ctx context.Context) (engine.Finding, error) {
		facts := in.State.Facts()
		switch {
		case facts.Sealed():
			return engine.Done("sealed"), nil
		case slices.Contains(in.SkipChecks, minimalISOCheck):
			return engine.Unwanted("not checked"), nil
		case facts.Build.ID == "":
			return engine.Todo("check that %s serves the build's root file system", url), nil
		}
		path := in.State.Path(state.BuildFile(facts.Build.ID, openshift.RootFSFile))
		return observeHosted(ctx, download.New(in.Net.Direct(), in.Answers.Image.TrustBundle), path, url)
	}
	upload := slices.IndexFunc(list, func(s engine.Step) bool { return s.ID == Upload })
	list[upload].Needs = append(list[upload].Needs, RootFS)
	return slices.Insert(list, upload, engine.Step{
		ID: RootFS, Title: "Root file system", Groups: []string{groupSNO}, Needs: []string{Image}, Observe: observe,
		Apply: func(ctx context.Context, _ *engine.Reporter) error {
			found, err := observe(ctx)
			if err != nil || found.Status == engine.StatusDone {
				return err
			}
			return engine.Failed("%s", found.Why).WithHint("%s", found.Hint)
		},
	})
}

// observeHosted compares sizes, which tells one release's file from another's without a download of 1 GB.
func observeHosted(ctx context.Context, client *download.Client, path, url string) (engine.Finding, error) {
	local, err := os.Stat(path)
	if err != nil {
		return engine.Finding{}, fmt.Errorf("find the build's root file system: %w", err)
	}
	hint := fmt.Sprintf("copy %s to your server so that this URL serves it, and run again; if only the node can reach that server, add --skip-check %s", path, minimalISOCheck)
	switch size, err := client.Size(ctx, url); {
	case ctx.Err() != nil:
		return engine.Finding{}, ctx.Err()
	case err != nil:
		return engine.Todo("the node could not get its root file system: %v", err).WithHint("%s", hint), nil
	case size >= 0 && size != local.Size():
		return engine.Todo("%s has %d bytes, and this build's root file system has %d", url, size, local.Size()).WithHint("%s", hint), nil
	}
	return engine.Done("%s", url), nil
}
