package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"snowiz/internal/download"
	"snowiz/internal/engine"
	"snowiz/internal/kubeadm"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// ToolsStep puts kubeadm, kubelet and kubectl of the pinned release on the node.
// They come through the workstation's cache, so a rebuild downloads nothing.
func ToolsStep(s *Session) engine.Step {
	todo := "install kubeadm, kubelet and kubectl " + s.cluster.Answers.Cluster.Version + ", unless they are there"
	return engine.Step{
		ID: stepid.Tools, Title: "Tools",
		Observe: s.observeNode(todo, func(_ context.Context, report kubeadm.Report) (engine.Finding, error) {
			version := s.programs.pinned()
			if version == "" {
				return engine.Todo("%s", todo), nil
			}
			if missing := s.toInstall(report, version); len(missing) > 0 {
				return engine.Todo("install %s %s", strings.Join(missing, ", "), version), nil
			}
			return engine.Done("Kubernetes %s", report.Programs["kubelet"]), nil
		}),
		Apply: s.changeNode(func(ctx context.Context, node kubeadm.Node, seen kubeadm.Report) error {
			version, err := s.programs.resolve(ctx, seen)
			if err != nil {
				return err
			}
			err = s.cluster.State.Update(func(f *state.Facts) { f.Release.Asked, f.Release.Version = s.cluster.AskedRelease(), version })
			if err != nil {
				return err
			}
			for _, name := range s.toInstall(seen, version) {
				if err := s.programs.install(ctx, node, version, seen.Arch, name); err != nil {
					return err
				}
			}
			return nil
		}),
	}
}

// programs are the Kubernetes programs of the cluster's release, as upstream publishes them.
type programs struct{ cluster *cluster.Cluster }

// toInstall lists what to install. On a complete cluster another version is
// the user's upgrade, and stays.
func (s *Session) toInstall(report kubeadm.Report, version string) []string {
	return slices.DeleteFunc([]string{"kubeadm", "kubelet", "kubectl"}, func(name string) bool {
		return report.Programs[name] == version || s.node.Phase().Installed() && report.Programs[name] != ""
	})
}

// pinned returns the release that the answers were resolved to, or "". A build is sealed before its
// release is resolved, so the saved one may be an earlier build's, and counts only if it fits
// cluster.version.
func (p programs) pinned() string {
	version, asked := p.cluster.State.View().Release.Version, p.cluster.Answers.Cluster.Version
	if version == asked || kubeadm.InStream(version, asked) {
		return version
	}
	return ""
}

// resolve turns a stream into the release that the node has of it, or
// else its latest.
func (p programs) resolve(ctx context.Context, report kubeadm.Report) (string, error) {
	asked := p.cluster.Answers.Cluster.Version
	version := p.pinned()
	switch {
	case version != "":
		return version, nil
	case strings.Count(asked, ".") > 1:
		return asked, nil
	case kubeadm.InStream(report.Programs["kubeadm"], asked):
		return report.Programs["kubeadm"], nil
	}
	return p.newest(ctx, asked)
}

// newest returns the latest release of a stream.
func (p programs) newest(ctx context.Context, asked string) (version string, err error) {
	address := p.url("stable-" + asked + ".txt")
	text, err := download.New(p.cluster.Net, nil).Text(ctx, address)
	if version = strings.TrimPrefix(strings.TrimSpace(text), "v"); err == nil && !kubeadm.InStream(version, asked) {
		err = fmt.Errorf("stable-%s.txt holds %.40q, which is no release of it", asked, text)
	}
	return version, noSuchKubernetes(err)
}

func (p programs) url(path ...string) string {
	return strings.TrimSuffix(p.cluster.Answers.Kubernetes.DownloadURL, "/") + "/" + strings.Join(path, "/")
}

func noSuchKubernetes(err error) error {
	if errors.Is(err, download.ErrNotFound) {
		return engine.Refused("%w", err).WithHint("check cluster.version and kubernetes.downloadURL")
	}
	return err
}

// checksum reads the SHA-256 that is published beside a program.
func (p programs) checksum(ctx context.Context, version, arch, name string) (address, sum string, err error) {
	address = p.url("v"+version, "bin", "linux", arch, name)
	text, err := download.New(p.cluster.Net, nil).Text(ctx, address+".sha256")
	if sum, _, _ = strings.Cut(strings.TrimSpace(text), " "); err == nil && !kubeadm.IsDigest(sum) {
		err = fmt.Errorf("%s.sha256 holds %.40q, which is no checksum", name, text)
	}
	return address, sum, noSuchKubernetes(err)
}

func (p programs) install(ctx context.Context, node kubeadm.Node, version, arch, name string) error {
	address, sum, err := p.checksum(ctx, version, arch, name)
	if err != nil {
		return err
	}
	path, err := p.fetchVerified(ctx, node.Log, address, sum, name)
	if err != nil {
		return err
	}
	program, err := os.Open(path)
	if err != nil {
		return err
	}
	defer program.Close()
	node.Log.Status("Copying %s to the node", name)
	if err := node.InstallProgram(ctx, name, sum, program); err != nil {
		return engine.Failed("%w", err).WithHint("if it arrives damaged again, delete %s", path)
	}
	return nil
}

// fetchVerified returns the place in the cache of the file with this checksum.
func (p programs) fetchVerified(ctx context.Context, r *engine.Reporter, address, sum, name string) (string, error) {
	path := filepath.Join(p.cluster.CacheDir, "kubernetes", fmt.Sprintf("%.16s-%s", sum, name))
	unlock, err := download.Lock(ctx, path, func() { r.Status("Waiting for another snowiz that downloads %s", name) })
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, download.New(p.cluster.Net, nil).Fetch(ctx, download.File{URL: address, Checksum: sum, Path: path, Progress: r.Transfer("Downloading " + name)})
}
