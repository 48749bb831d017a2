package openshift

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
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// Tools are openshift-install and oc of the cluster's release, on the workstation.
type Tools struct {
	cluster  *cluster.Cluster
	resolved cluster.Lazy[openshift.Release]
	glibc    cluster.Lazy[openshift.Glibc]
}

// version returns the exact release that the answers were resolved to, or "".
func (t *Tools) version() openshift.Version { return openshift.Version(t.cluster.PinnedVersion()) }

// Step returns the step that resolves the release, and downloads its programs.
func (t *Tools) Step() engine.Step {
	return engine.Step{
		ID: stepid.Tools, Title: "Tools",
		Observe: func(context.Context) (engine.Finding, error) {
			version := t.version()
			switch {
			case t.cluster.Phase().Installed():
				return engine.Done("no longer needed"), nil
			case version == "":
				return engine.Todo("get openshift-install and oc of %s", t.cluster.Answers.Cluster.Version), nil
			case len(t.missing(version)) > 0:
				return engine.Todo("download openshift-install and oc %s", version), nil
			}
			return engine.Done("%s", version), nil
		},
		Apply: t.fetch,
	}
}

func (t *Tools) fetch(ctx context.Context, r *engine.Reporter) error {
	version := t.version()
	if version == "" {
		release, err := t.release(ctx)
		if err != nil {
			return err
		}
		version = release.Version
		if err := t.cluster.State.Update(func(f *state.Facts) {
			f.Release = state.Release{Asked: t.cluster.AskedRelease(), Version: string(version)}
		}); err != nil {
			return err
		}
	}
	return t.download(ctx, r, version)
}

// Prefetch puts the programs in the cache, and saves no fact.
func (t *Tools) Prefetch(ctx context.Context) error {
	release, err := t.release(ctx)
	if err != nil {
		return err
	}
	return t.download(ctx, nil, release.Version)
}

func (t *Tools) download(ctx context.Context, r *engine.Reporter, version openshift.Version) error {
	missing := t.missing(version)
	report := r.Transfer("Downloading " + string(version))
	var mu sync.Mutex
	var done, total [2]int64
	group, ctx := errgroup.WithContext(ctx)
	for i, tool := range missing {
		group.Go(func() error {
			waiting := func() { r.Status("Waiting for the download of %s that is under way", tool.Name) }
			return t.source().Fetch(ctx, tool, waiting, func(d, t int64) {
				mu.Lock()
				defer mu.Unlock()
				done[i], total[i] = d, t
				report(done[0]+done[1], total[0]+total[1])
			})
		})
	}
	return group.Wait()
}

// release looks up the release to install. The user's own installer decides it,
// since an installer is tied to one.
func (t *Tools) release(ctx context.Context) (openshift.Release, error) {
	return t.resolved.Get(func() (openshift.Release, error) {
		wanted := cmp.Or(t.version(), openshift.Version(t.cluster.Answers.Cluster.Version))
		if t.cluster.Answers.Tools.Installer == "" {
			return t.source().Resolve(ctx, wanted)
		}
		release, err := t.programs().Release(ctx)
		if err == nil && !wanted.Admits(release.Version) {
			err = engine.Refused("tools.installer installs %s, not %s", release.Version, wanted).WithHint("set cluster.version: %s, or name another installer", release.Version)
		}
		return release, err
	})
}

func (t *Tools) source() openshift.Source {
	return openshift.Source{
		Downloads: download.New(t.cluster.Net, t.cluster.Answers.Image.TrustBundle),
		OKD:       t.cluster.Answers.Cluster.Distribution == answers.OKD, URL: t.cluster.Answers.Tools.URL,
	}
}

func (t *Tools) tool(name string, version openshift.Version, pinned string) openshift.Tool {
	tool := openshift.Tool{Name: name, Version: version, OS: runtime.GOOS, Arch: runtime.GOARCH, Pinned: pinned, CacheDir: t.cluster.CacheDir}
	if name == openshift.Client && version != "" {
		tool.Glibc = t.workstationGlibc()
	}
	return tool
}

func (t *Tools) workstationGlibc() openshift.Glibc {
	version, _ := t.glibc.Get(func() (openshift.Glibc, error) {
		// The answer is kept for the whole run, so no caller's context may cut it short.
		ctx, cancel := context.WithTimeout(context.Background(), t.cluster.Pace.Check)
		defer cancel()
		return openshift.FindGlibc(ctx, t.cluster.Run), nil
	})
	return version
}

// missing returns the tools that are neither the user's own nor cached.
func (t *Tools) missing(version openshift.Version) []openshift.Tool {
	var missing []openshift.Tool
	own := t.cluster.Answers.Tools
	if t := t.tool(openshift.Installer, version, own.InstallerSHA256); own.Installer == "" && !t.Cached() {
		missing = append(missing, t)
	}
	if t := t.tool(openshift.Client, version, own.ClientSHA256); own.Client == "" && !t.Cached() {
		missing = append(missing, t)
	}
	return missing
}

func (t *Tools) programs() openshift.Programs {
	version := t.version()
	return openshift.Programs{
		Run: t.cluster.Run, Self: t.cluster.Self,
		Installer: cmp.Or(t.cluster.Answers.Tools.Installer, t.tool(openshift.Installer, version, "").Path()),
		Client:    cmp.Or(t.cluster.Answers.Tools.Client, t.tool(openshift.Client, version, "").Path()),
	}
}

// withClient returns the programs with the oc of a release, which it downloads unless the user has their own.
func (t *Tools) withClient(ctx context.Context, r *engine.Reporter, version openshift.Version) (openshift.Programs, error) {
	programs, own := t.programs(), t.cluster.Answers.Tools
	if own.Client != "" {
		return programs, nil
	}
	if version != t.version() || len(t.cluster.State.View().Release.Earlier) > 0 {
		own.ClientSHA256 = "" // it is that of the installed release
	}
	tool := t.tool(openshift.Client, version, own.ClientSHA256)
	programs.Client = tool.Path()
	if tool.Cached() {
		return programs, nil
	}
	waiting := func() { r.Status("Waiting for the download of oc that is under way") }
	return programs, t.source().Fetch(ctx, tool, waiting, r.Transfer("Downloading oc "+string(version)))
}
