package openshift

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/atomicfile"
	"snowiz/internal/engine"
	"snowiz/internal/proc"
)

// The files that a build leaves, besides those under auth/.
const (
	ISOFile   = "agent.x86_64.iso"
	StateFile = ".openshift_install_state.json"
	LogFile   = ".openshift_install.log"
)

// Programs are the installer and what it calls.
type Programs struct {
	Run               proc.Runner
	Installer, Client string // paths
	Self              string // stands in for nmstatectl
}

var versionLine = regexp.MustCompile(`(?m)\A.+ v?(\d\S*)$[\s\S]*^release image (\S+)`)

// Release asks the installer which release it is tied to.
func (p Programs) Release(ctx context.Context) (Release, error) {
	var out bytes.Buffer
	if err := p.Run(ctx, proc.Command{Path: p.Installer, Args: []string{"version"}, Stdout: &out}); err != nil {
		return Release{}, fmt.Errorf("run %s version: %w", p.Installer, err)
	}
	match := versionLine.FindStringSubmatch(out.String())
	if match == nil {
		return Release{}, fmt.Errorf("%s does not answer `version` as openshift-install does", p.Installer)
	}
	return Release{Version: Version(match[1]), Image: match[2]}, nil
}

// TryNMStatectl reports whether the workstation's own nmstatectl can turn a
// host's network into NetworkManager's files.
func (p Programs) TryNMStatectl(ctx context.Context, h Host) error {
	text, err := h.networkText()
	if text == nil || err != nil {
		return err
	}
	var out, stderr bytes.Buffer
	err = p.Run(ctx, proc.Command{Path: NMStatectl, Args: []string{"gc", "/dev/stdin"}, Stdin: bytes.NewReader(text), Stdout: &out, Stderr: &stderr})
	if message := stderr.String(); err != nil && strings.Contains(message, "Error:") {
		return errors.New(strings.TrimSpace(message[strings.LastIndex(message, "Error:")+len("Error:"):]))
	}
	if err == nil && !strings.Contains(out.String(), "NetworkManager") {
		return errors.New("it printed no NetworkManager configuration")
	}
	return err
}

// CreateImage builds the ISO in dir, which must be empty: the installer deletes
// its input and cannot carry on from a failure. Temp is a private folder too,
// since a killed installer leaves the pull secret in it.
func (p Programs) CreateImage(ctx context.Context, c Config, dir, temp string, show func(Line)) error {
	files, err := c.Files()
	if err != nil {
		return err
	}
	if err := atomicfile.WriteTree(dir, files); err != nil {
		return err
	}
	links := map[string]string{Client: p.Client}
	if slices.ContainsFunc(c.Hosts, func(h Host) bool { return p.TryNMStatectl(ctx, h) != nil }) {
		links[NMStatectl] = p.Self
	}
	for name, target := range links {
		if err := os.Symlink(target, filepath.Join(temp, name)); err != nil {
			return err
		}
	}
	var causes []string
	err = p.run(ctx, []string{"agent", "create", "image", "--dir", dir},
		[]string{"PATH=" + temp + string(os.PathListSeparator) + os.Getenv("PATH"), "TMPDIR=" + temp},
		func(line Line) {
			// Nearly every failure begins with the line about configuration errors, which names no cause.
			if line.IsError() && line.Text != "" && len(causes) < 8 && !strings.Contains(line.Text, "due to configuration errors") {
				causes = append(causes, line.Text)
			}
			show(line)
		})
	if err == nil || ctx.Err() != nil {
		return err
	}
	cause := cmp.Or(errorPrefixes.ReplaceAllString(strings.Join(causes, " "), ""), err.Error())
	return engine.Failed("build the image: %s", cause).WithHint("%s", buildHint(cause))
}

// errorPrefixes matches the prefixes that the installer puts before the cause of an error.
var errorPrefixes = regexp.MustCompile(`failed to (fetch (dependency of "[^"]*"|Agent Installer ISO)|(generate|load) asset "[^"]*"): `)

func buildHint(cause string) string {
	for _, known := range []struct{ phrase, hint string }{
		{"GLIBC_", "oc does not start, since this workstation's glibc is too old for it: " + ownClientHint},
		{"unauthorized", "the registry refused the pull secret: download it afresh, and check image.mirrors"},
		{"nmstatectl", "install nmstate on this workstation, or correct node.nmstate"},
		{"exceeds embed area size", "image.manifests must compress to less than about 256 KiB: apply the large ones after the install"},
		{"no space left", "free some space on this workstation; a build needs about 5 GiB"},
		{"exited with non-zero exit code", "oc could not read the release image: check this workstation's way to the registry"},
	} {
		if strings.Contains(cause, known.phrase) {
			return known.hint
		}
	}
	return "correct the answer that it names and run again; `snowiz render` shows the installer's input"
}

// WaitFor follows an install until the installer ends. The installer only
// watches, so it may be stopped and started at will. It rewrites files in dir,
// not atomically: give it a copy.
func (p Programs) WaitFor(ctx context.Context, dir string, direct []string, show func(Line)) error {
	return p.run(ctx, []string{"agent", "wait-for", "install-complete", "--dir", dir, "--log-level=debug"}, []string{noProxy(direct)}, show)
}

func (p Programs) run(ctx context.Context, args, env []string, show func(Line)) error {
	lines := proc.Lines(func(text string) { show(ParseLine(text)) })
	defer lines.Close()
	return p.Run(ctx, proc.Command{Path: p.Installer, Args: args, Env: env, Stderr: lines})
}

// noProxy returns the variable that keeps a child from reaching these hosts through the workstation's proxy.
func noProxy(direct []string) string {
	return "NO_PROXY=" + strings.Trim(cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy"))+","+strings.Join(direct, ","), ",")
}
