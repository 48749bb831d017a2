package steps

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"snowiz/internal/answers"
	"snowiz/internal/download"
	"snowiz/internal/engine"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
)

func (in *Install) tools() engine.Step {
	return engine.Step{
		ID: Tools, Title: "Tools", Groups: []string{groupSNO}, Needs: []string{Preflight},
		Observe: func(context.Context) (engine.Finding, error) {
			version := in.pinnedVersion()
			switch {
			case !in.State.Facts().Completed.IsZero():
				return engine.Done("no longer needed"), nil
			case version == "":
				return engine.Todo("get openshift-install and oc of %s", in.Answers.Cluster.Version), nil
			case len(in.missingTools(version)) > 0:
				return engine.Todo("download openshift-install and oc %s", version), nil
			}
			return engine.Done("%s", version), nil
		},
		Apply: in.fetchTools,
	}
}

func (in *Install) fetchTools(ctx context.Context, r *engine.Reporter) error {
	version := in.pinnedVersion()
	if version == "" {
		release, err := in.release(ctx)
		if err != nil {
			return err
		}
		version = release.Version
		if err := in.State.Update(func(f *state.Facts) { f.Release = state.Release{Asked: in.asked(), Version: string(version)} }); err != nil {
			return err
		}
	}
	missing := in.missingTools(version)
	report := r.Transfer("Downloading " + string(version))
	var mu sync.Mutex
	var done, total [2]int64
	group, ctx := errgroup.WithContext(ctx)
	for i, tool := range missing {
		group.Go(func() error {
			waiting := func() { r.Status("Waiting for another snowiz, which is downloading %s", tool.Name) }
			return in.source().Fetch(ctx, tool, waiting, func(d, t int64) {
				mu.Lock()
				defer mu.Unlock()
				done[i], total[i] = d, t
				report(done[0]+done[1], total[0]+total[1])
			})
		})
	}
	return group.Wait()
}

func (in *Install) asked() string {
	return string(in.Answers.Cluster.Distribution) + " " + in.Answers.Cluster.Version
}

// pinnedVersion returns the exact release that the answers were resolved to,
// or "" if they have not been.
func (in *Install) pinnedVersion() openshift.Version {
	if facts := in.State.Facts(); facts.Sealed() || facts.Release.Asked == in.asked() {
		return openshift.Version(facts.Release.Version)
	}
	return ""
}

// release looks up the release to install. The user's own installer decides it,
// since an installer is tied to one.
func (in *Install) release(ctx context.Context) (openshift.Release, error) {
	return in.resolved.Get(func() (openshift.Release, error) {
		wanted := cmp.Or(in.pinnedVersion(), openshift.Version(in.Answers.Cluster.Version))
		if in.Answers.Tools.Installer == "" {
			return in.source().Resolve(ctx, wanted)
		}
		release, err := in.programs().Release(ctx)
		if err == nil && !wanted.Admits(release.Version) {
			err = engine.Refused("tools.installer installs %s, not %s", release.Version, wanted).WithHint("set cluster.version: %s, or name another installer", release.Version)
		}
		return release, err
	})
}

func (in *Install) source() openshift.Source {
	return openshift.Source{
		Downloads: download.New(in.Net, in.Answers.Image.TrustBundle),
		OKD:       in.Answers.Cluster.Distribution == answers.OKD, URL: in.Answers.Tools.URL,
	}
}

func (in *Install) tool(name string, version openshift.Version, pinned string) openshift.Tool {
	tool := openshift.Tool{Name: name, Version: version, OS: runtime.GOOS, Arch: runtime.GOARCH, Pinned: pinned, CacheDir: in.CacheDir}
	if name == openshift.Client && version != "" {
		tool.Glibc = in.workstationGlibc()
	}
	return tool
}

func (in *Install) workstationGlibc() openshift.Glibc {
	version, _ := in.glibc.Get(func() (openshift.Glibc, error) {
		// The answer is kept for the whole run, so no caller's context may cut it short.
		ctx, cancel := context.WithTimeout(context.Background(), in.Pace.Check)
		defer cancel()
		return openshift.FindGlibc(ctx, in.Run), nil
	})
	return version
}

// missingTools returns the tools that are neither the user's own nor cached.
func (in *Install) missingTools(version openshift.Version) []openshift.Tool {
	var missing []openshift.Tool
	own := in.Answers.Tools
	if t := in.tool(openshift.Installer, version, own.InstallerSHA256); own.Installer == "" && !t.Cached() {
		missing = append(missing, t)
	}
	if t := in.tool(openshift.Client, version, own.ClientSHA256); own.Client == "" && !t.Cached() {
		missing = append(missing, t)
	}
	return missing
}

func (in *Install) programs() openshift.Programs {
	version := in.pinnedVersion()
	return openshift.Programs{
		Run: in.Run, Self: in.Self,
		Installer: cmp.Or(in.Answers.Tools.Installer, in.tool(openshift.Installer, version, "").Path()),
		Client:    cmp.Or(in.Answers.Tools.Client, in.tool(openshift.Client, version, "").Path()),
	}
}
