// Package backup owns the copy of a cluster's credentials and state in a folder
// on this workstation or on an SSH host.
package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"snowiz/internal/atomicfile"
	"snowiz/internal/remote"
	"snowiz/internal/tarball"
)

// Location is a folder that holds one folder per build.
type Location struct {
	Host *remote.Host // nil is this workstation
	Dir  string
}

// Join returns a build's folder in p.
func (p Location) Join(build string) Location { return Location{p.Host, path.Join(p.Dir, build)} }

func (p Location) String() string {
	switch {
	case p.Host == nil:
		return p.Dir
	case strings.HasPrefix(p.Host.Target, "ssh://") && !path.IsAbs(p.Dir):
		return p.Host.Target + "/~/" + strings.TrimPrefix(p.Dir, "~/")
	case strings.HasPrefix(p.Host.Target, "ssh://"):
		return p.Host.Target + p.Dir
	}
	return p.Host.Target + ":" + p.Dir
}

// Parse reads a location as String writes it. The host still needs its Runner.
func Parse(text string) Location {
	if rest, ok := strings.CutPrefix(text, "ssh://"); ok {
		host, dir, _ := strings.Cut(rest, "/")
		if !strings.HasPrefix(dir, "~/") {
			dir = "/" + dir
		}
		return Location{&remote.Host{Target: "ssh://" + host}, dir}
	}
	host, dir, hasHost := strings.Cut(text, ":")
	if _, err := os.Stat(text); err == nil || !hasHost || strings.Contains(host, "/") {
		return Location{Dir: text}
	}
	return Location{&remote.Host{Target: host}, dir}
}

// The scripts get the folder as $1. Files travel as a tar stream.
var (
	probeScript = remote.Script{Name: "backup-probe", Text: `d=$1
while [ ! -e "$d" ]; do d=$(dirname "$d"); done
[ -d "$d" ] && [ -w "$d" ] || { echo "$d is not a folder that $(id -un) may write to" >&2; exit 1; }`}
	// The further arguments are patterns. A file is sent once, since tar would make a link of the second.
	readScript = remote.Script{Name: "backup-read", Text: `[ -d "$1" ] || exit 0
cd "$1"; shift; IFS=; sent=
for pattern; do shift
  for f in ./$pattern; do
    case $sent in *"<$f>"*) continue;; esac
    [ ! -f "$f" ] || { set -- "$@" "$f"; sent="$sent<$f>"; }
  done
done
[ $# = 0 ] || tar -chf - "$@"`}
	// The size check keeps a stream that was cut short from replacing anything. The
	// arguments after the size name the files to delete.
	writeScript = remote.Script{Name: "backup-write", Text: `umask 077; mkdir -p "$1"; chmod 700 "$1"; cd "$1"
rm -rf .incoming.*; t=$(mktemp -d .incoming.XXXXXX); trap 'rm -rf "$t"' EXIT
cat >"$t/.stream"; [ "$(wc -c <"$t/.stream")" -eq "$2" ]
tar -xmof "$t/.stream" -C "$t"; chmod 600 "$t"/*; mv -f "$t"/* .
shift 2; rm -f -- "$@"`}
)

func (p Location) run(ctx context.Context, script remote.Script, stdin []byte, args ...string) ([]byte, error) {
	dir := p.Dir
	if !path.IsAbs(dir) {
		dir = "./" + strings.TrimPrefix(dir, "~/") // ssh starts in the home folder
	}
	return p.Host.Run(ctx, script, bytes.NewReader(stdin), append([]string{dir}, args...)...)
}

// Probe returns why the folder could not be written, without writing.
func (p Location) Probe(ctx context.Context) error {
	if p.Host != nil {
		_, err := p.run(ctx, probeScript, nil)
		return err
	}
	const writable = 2 // W_OK
	for dir := p.Dir; ; dir = filepath.Dir(dir) {
		info, err := os.Stat(dir)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil || !info.IsDir() || syscall.Access(dir, writable) != nil:
			return fmt.Errorf("%s is not a folder that you may write to", dir)
		default:
			return nil
		}
	}
}

// read returns the files that match the patterns, by their paths in the folder.
func (p Location) read(ctx context.Context, patterns []string) (Files, error) {
	if p.Host != nil {
		stream, err := p.run(ctx, readScript, nil, patterns...)
		if err != nil {
			return nil, err
		}
		return tarball.Unpack(stream)
	}
	files, dir := Files{}, os.DirFS(p.Dir)
	for _, pattern := range patterns {
		names, _ := fs.Glob(dir, pattern)
		for _, name := range names {
			data, err := fs.ReadFile(dir, name)
			if err != nil {
				return nil, err
			}
			files[name] = data
		}
	}
	return files, nil
}

// write puts files in place in the order of their names, which has the manifest
// last, and then deletes the outdated ones.
func (p Location) write(ctx context.Context, files Files, outdated []string) error {
	if p.Host != nil {
		stream := tarball.Pack(files, time.Time{})
		_, err := p.run(ctx, writeScript, stream, append([]string{strconv.Itoa(len(stream))}, outdated...)...)
		return err
	}
	atomicfile.RemoveTempFiles(p.Dir)
	if err := atomicfile.WriteTree(p.Dir, files); err != nil {
		return err
	}
	for _, name := range outdated {
		if err := os.Remove(filepath.Join(p.Dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
