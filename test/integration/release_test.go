//go:build integration

package integration

import (
	"crypto/sha256"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/cli"
)

// releaseVersion is the tag that the test gives its clone, without the v.
const releaseVersion = "1.99.0"

// TestRelease builds the committed tree as a release, and uses each artefact as its user would.
func TestRelease(t *testing.T) {
	checkout := strings.TrimSpace(outputIn(t, ".", "git", "rev-parse", "--show-toplevel"))
	clone := filepath.Join(t.TempDir(), "snowiz")
	outputIn(t, ".", "git", "clone", "--quiet", "--no-tags", "file://"+checkout, clone)
	outputIn(t, clone, "goreleaser", "check")
	commit := strings.TrimSpace(outputIn(t, clone, "git", "rev-parse", "--short", "HEAD"))

	architectures := []string{"amd64", "arm64"}
	if testing.Short() { // each takes minutes to compile
		architectures = []string{runtime.GOARCH}
		outputIn(t, clone, "sed", "-i", `s/goarch: .*/goarch: [`+runtime.GOARCH+`]/`, ".goreleaser.yml")
	}
	outputIn(t, clone, "goreleaser", "release", "--snapshot", "--clean")
	outputIn(t, clone, "git", "checkout", ".goreleaser.yml")
	version, dist := "0.0.0-SNAPSHOT-"+commit, filepath.Join(clone, "dist")
	artefact := func(system, arch, format string) string {
		return filepath.Join(dist, fmt.Sprintf("snowiz_%s_%s_%s.%s", version, system, arch, format))
	}
	checksums := outputIn(t, dist, "cat", "checksums.txt")
	unpack := func(t *testing.T, file, program, flag string, more ...string) string {
		data, err := os.ReadFile(file)
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(data), filepath.Base(file)); err != nil || !strings.Contains(checksums, line) {
			t.Fatalf("checksums.txt lacks %q (%v):\n%s", line, err, checksums)
		}
		dir := t.TempDir()
		outputIn(t, dir, program, append([]string{flag, file}, more...)...)
		return dir
	}

	for _, arch := range architectures {
		for _, system := range []string{"linux", "darwin"} {
			t.Run("archive for "+system+" on "+arch, func(t *testing.T) {
				dir := unpack(t, artefact(system, arch, "tar.gz"), "tar", "-xzf")
				wantReadable(t, dir, "LICENSE", "README.md", "docs/demo.md", "examples/openshift.yaml",
					"completions/snowiz.bash", "completions/_snowiz", "completions/snowiz.fish")
				wantManPages(t, filepath.Join(dir, "man"), version)
				wantReleaseBinary(t, filepath.Join(dir, "snowiz"), system, arch, version)
			})
		}
		for _, p := range []struct {
			format, zsh string
			unpack      func(t *testing.T, file string) string
		}{
			{"deb", "vendor-completions", func(t *testing.T, file string) string { return unpack(t, file, "dpkg-deb", "--extract", ".") }},
			{"rpm", "site-functions", func(t *testing.T, file string) string {
				root := t.TempDir()
				unpack(t, file, "rpm", "--install", "--root", root, "--nodeps", "--ignorearch")
				return root
			}},
		} {
			t.Run(p.format+" for "+arch, func(t *testing.T) {
				usr := filepath.Join(p.unpack(t, artefact("linux", arch, p.format)), "usr")
				bash := "share/bash-completion/completions/snowiz"
				wantReadable(t, usr, "bin/snowiz", bash, "share/zsh/"+p.zsh+"/_snowiz", "share/fish/vendor_completions.d/snowiz.fish",
					"share/man/man1/snowiz.1.gz", "share/doc/snowiz/examples/openshift.yaml")
				outputIn(t, usr, "bash", "-c", `source "$0" && complete -p snowiz`, bash)
				wantManPages(t, filepath.Join(usr, "share/man/man1"), version)
				wantReleaseBinary(t, filepath.Join(usr, "bin/snowiz"), "linux", arch, version)
			})
		}
	}

	t.Run("check without a remote", func(t *testing.T) {
		outputIn(t, clone, "git", "remote", "remove", "origin")
		outputIn(t, clone, "goreleaser", "check")
	})

	t.Run("go install", func(t *testing.T) {
		bin := t.TempDir()
		t.Setenv("GOBIN", bin)
		t.Setenv("GOFLAGS", "-buildvcs=auto") // Go's default, which `go env -w` may have changed
		outputIn(t, clone, "go", "install", "./cmd/snowiz")
		if said := outputIn(t, bin, "./snowiz", "--version"); !strings.HasPrefix(said, "snowiz 0.0.0-") || !strings.Contains(said, commit) {
			t.Errorf("--version says %q, want the commit %s", said, commit)
		}
		// Go would add "+dirty" if the release build had left files that git sees.
		outputIn(t, clone, "git", "tag", "v"+releaseVersion)
		outputIn(t, clone, "go", "install", "./cmd/snowiz")
		wantWorkingDemo(t, filepath.Join(bin, "snowiz"), releaseVersion)
	})
}

// outputIn runs a program in a folder, and ends the test if it fails.
func outputIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func wantReadable(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Size() == 0 || info.Mode()&0o004 == 0 {
			t.Errorf("%s is missing, empty or not for everyone to read (%v)", name, err)
		}
	}
}

func wantManPages(t *testing.T, dir, version string) {
	t.Helper()
	if page := outputIn(t, dir, "man", "--local-file", "snowiz.1.gz"); !strings.Contains(page, version) || !strings.Contains(page, "--state-dir") {
		t.Errorf("the man page lacks the version or the flags:\n%s", page)
	}
	for _, command := range cli.Commands(version).Commands() {
		if command.IsAvailableCommand() {
			wantReadable(t, dir, "snowiz-"+command.Name()+".1.gz")
		}
	}
}

// wantReleaseBinary inspects a binary, and runs it if this machine can.
func wantReleaseBinary(t *testing.T, path, system, arch, version string) {
	t.Helper()
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, setting := range []string{"GOOS=" + system, "GOARCH=" + arch, "CGO_ENABLED=0"} {
		if !strings.Contains(info.String(), "\t"+setting+"\n") {
			t.Errorf("it was not built with %s:\n%s", setting, info)
		}
	}
	if strings.Contains(info.String(), "md2man") {
		t.Error("it holds the generator of man pages")
	}
	if data, err := os.ReadFile(path); err != nil || !strings.Contains(string(data), version) {
		t.Errorf("it does not hold the version %s (%v)", version, err)
	}
	if system == "linux" {
		file, err := elf.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
			t.Error("it needs a dynamic loader")
		}
	}
	if system == runtime.GOOS && arch == runtime.GOARCH {
		wantWorkingDemo(t, path, version)
	}
}

// wantWorkingDemo runs the demo from an empty home, with no other program to be found.
func wantWorkingDemo(t *testing.T, path, version string) {
	t.Helper()
	home := t.TempDir()
	snowiz := func(args ...string) string {
		return outputIn(t, home, "env", append([]string{"-i", "HOME=" + home, "PATH=" + home, path}, args...)...)
	}
	if said := snowiz("--version"); said != "snowiz "+version+"\n" {
		t.Errorf("--version says %q, want %s", said, version)
	}
	if said := snowiz("--demo", "--demo-time=1s", "--non-interactive"); !strings.Contains(said, "sno.lab.example runs OpenShift") {
		t.Errorf("the demo did not finish:\n%s", said)
	}
}
