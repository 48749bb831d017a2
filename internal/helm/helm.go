// Package helm installs charts with the user's own helm program,
// whose repositories and registry logins then apply.
package helm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/proc"
)

// InputsLabel is the label of a release that holds its Inputs.
const InputsLabel = "snowiz-inputs"

// Release is a chart under a name, with its values.
type Release struct {
	Name, Namespace string
	Chart           string // an absolute path, an oci:// reference, or a name in Repo
	Repo, Version   string
	Values          []byte
}

// Inputs returns a digest of the release, the files of a local chart included.
func (r Release) Inputs() (string, error) {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q", []string{r.Repo, r.Version, string(r.Values)})
	if !filepath.IsAbs(r.Chart) {
		fmt.Fprint(sum, r.Chart)
	} else if err := walk(r.Chart, func(name string, data []byte) { fmt.Fprintf(sum, "%q %d %s", name, len(data), data) }); err != nil {
		return "", fmt.Errorf("read the chart of %s: %w", r.Name, err)
	}
	return fmt.Sprintf("%.16x", sum.Sum(nil)), nil
}

// walk visits a packed chart, or each file of a chart's folder.
func walk(chart string, visit func(name string, data []byte)) error {
	root, err := filepath.EvalSymlinks(chart)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		visit(strings.TrimPrefix(path, root), data)
		return err
	})
}

// Program runs helm against one cluster.
type Program struct {
	Run        proc.Runner
	Kubeconfig string // a file
}

// Check makes sure that helm is there, and can label a release.
func (p Program) Check(ctx context.Context) error {
	var help bytes.Buffer
	if err := p.Run(ctx, proc.Command{Path: "helm", Args: []string{"upgrade", "--help"}, Stdout: &help}); err != nil {
		return explain("run helm", err, "")
	}
	if !strings.Contains(help.String(), "--labels") {
		return engine.Failed("this workstation's helm cannot label a release").WithHint("install Helm 3.13 or later")
	}
	return nil
}

// Install installs or upgrades a release. With a time to wait, it returns when
// the release's workloads are ready.
func (p Program) Install(ctx context.Context, report *engine.Reporter, r Release, wait time.Duration) error {
	inputs, err := r.Inputs()
	if err != nil {
		return err
	}
	args := []string{
		"upgrade", "--install", "--kubeconfig=" + p.Kubeconfig, "--namespace=" + r.Namespace, "--create-namespace",
		"--labels=" + InputsLabel + "=" + inputs, "--reset-values", "--values=-", "--repo=" + r.Repo, "--version=" + r.Version,
	}
	if wait > 0 {
		args = append(args, "--wait", "--timeout="+wait.String())
	}
	// Its standard output is the chart's notes, which often hold a password.
	log := proc.Transcribe(func(line string) { report.Log("%s", line) })
	err = p.Run(ctx, proc.Command{
		Path: "helm", Args: append(args, "--", r.Name, r.Chart), Stdin: bytes.NewReader(r.Values), Stderr: log,
		// The user's shell may point helm at another cluster.
		Env: []string{"HELM_KUBEAPISERVER=", "HELM_KUBECONTEXT=", "HELM_KUBETOKEN=", "HELM_KUBECAFILE=", "HELM_KUBEASUSER=", "HELM_DRIVER=secret"},
	})
	return explain("install the chart "+r.Name, err, log.End())
}

func explain(action string, err error, stderr string) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound):
		return engine.Failed("%s: there is no helm program on this workstation", action).WithHint("install Helm 3.13 or later")
	case stderr == "":
		return fmt.Errorf("%s: %w", action, err)
	}
	return fmt.Errorf("%s: %s (%w)", action, stderr, err)
}
