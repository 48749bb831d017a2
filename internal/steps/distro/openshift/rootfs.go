package openshift

import (
	"context"
	"fmt"
	"os"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/download"
	"snowiz/internal/engine"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

const checkMinimalISO = "minimal-iso"

// minimalISOCheck returns the check that says, before the build, what a minimal ISO asks of the user's
// network.
func minimalISOCheck(a *answers.Answers, sealed bool) engine.Check {
	return engine.Check{
		Name: checkMinimalISO, Steps: []string{stepid.Image}, Keys: []string{"image.minimal", "image.bootArtifactsURL"}, NotNeeded: sealed || !a.Image.Minimal,
		Run: func(context.Context) engine.Outcome {
			var f cluster.Faults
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

// observeHosted compares sizes, which tells one release's file from another's without a download of 1 GB.
func observeHosted(ctx context.Context, client *download.Client, path, url string) (engine.Finding, error) {
	local, err := os.Stat(path)
	if err != nil {
		return engine.Finding{}, fmt.Errorf("find the build's root file system: %w", err)
	}
	hint := fmt.Sprintf("copy %s to your server so that this URL serves it, and run again; if only the node can reach that server, add --skip-check %s", path, checkMinimalISO)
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

// RootFSStep returns the step that waits for the user to host a minimal ISO's root file system.
func (im *Image) RootFSStep() engine.Step {
	return engine.Step{
		ID: stepid.RootFS, Title: "Root file system", Observe: im.observeRootFS,
		Apply: func(ctx context.Context, _ *engine.Reporter) error {
			found, err := im.observeRootFS(ctx)
			if err != nil || found.Status == engine.StatusDone {
				return err
			}
			return engine.Failed("%s", found.Why).WithHint("%s", found.Hint)
		},
	}
}

func (im *Image) observeRootFS(ctx context.Context) (engine.Finding, error) {
	c := im.cluster
	build, url := c.State.View().Build.ID, rootFSURL(c.Answers)
	switch {
	case c.Phase().Sealed():
		return engine.Done("no longer needed"), nil
	case c.Skips(checkMinimalISO):
		return engine.Unwanted("not checked"), nil
	case build == "":
		return engine.Todo("check that %s serves the build's root file system", url), nil
	}
	path := c.State.Path(state.BuildFile(build, openshift.RootFSFile))
	return observeHosted(ctx, download.New(c.Net.Direct(), c.Answers.Image.TrustBundle), path, url)
}
