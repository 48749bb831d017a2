package openshift

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip" // the standard one unpacks more slowly than a home line delivers

	"snowiz/internal/atomicfile"
	"snowiz/internal/download"
	"snowiz/internal/engine"
)

// The two programs that an install needs.
const (
	Installer = "openshift-install"
	Client    = "oc"
)

const checksumsFile = "sha256sum.txt"

// Tool is one program of one release, for one kind of workstation.
type Tool struct {
	Name     string // Installer or Client
	Version  Version
	OS, Arch string // as Go names them
	Pinned   string // the archive's SHA-256, if the user gave one
	CacheDir string
	Glibc    Glibc // the workstation's
}

// forRHEL8 reports whether the workstation needs the build for an older C library.
func (t Tool) forRHEL8() bool {
	return t.Name == Client && t.OS == "linux" && t.Version.AtLeast(4, 16) && t.Glibc.before(34)
}

// Path returns where the program is once it is cached.
func (t Tool) Path() string {
	folder := fmt.Sprintf("%s-%s-%s", t.Version, t.OS, t.Arch)
	if t.forRHEL8() {
		folder += "-rhel8"
	}
	return filepath.Join(t.CacheDir, "tools", folder, t.Name)
}

// Archive returns the name under which the program is published.
func (t Tool) Archive() (string, error) {
	system, knownOS := map[string]string{"linux": "linux", "darwin": "mac"}[t.OS]
	arch, knownArch := map[string]string{"amd64": "", "arm64": "-arm64"}[t.Arch]
	if !knownOS || !knownArch {
		return "", engine.Invalid("%s is not published for %s/%s", t.Name, t.OS, t.Arch).WithHint("name your own builds in tools.installer and tools.client")
	}
	if t.forRHEL8() {
		arch = "-" + t.Arch + "-rhel8"
	}
	product := map[string]string{Installer: "openshift-install", Client: "openshift-client"}[t.Name]
	return fmt.Sprintf("%s-%s%s-%s.tar.gz", product, system, arch, t.Version), nil
}

// receipt records that a program came out of a verified archive. Comparing size
// and time spares every run from hashing 600 MB.
type receipt struct {
	Archive  string `json:"archiveSHA256"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
}

func (t Tool) receipt(checksum string) (receipt, error) {
	info, err := os.Stat(t.Path())
	if err != nil {
		return receipt{}, err
	}
	return receipt{checksum, info.Size(), info.ModTime().UnixNano()}, nil
}

// Cached reports whether the program is there, verified and unchanged since.
func (t Tool) Cached() bool {
	var saved receipt
	data, err := os.ReadFile(t.Path() + ".json")
	if err != nil || json.Unmarshal(data, &saved) != nil {
		return false
	}
	now, err := t.receipt(saved.Archive)
	return err == nil && now == saved && (t.Pinned == "" || strings.EqualFold(t.Pinned, saved.Archive))
}

// Fetch puts a program in the cache, unpacking it as it arrives.
func (s Source) Fetch(ctx context.Context, t Tool, waiting func(), progress func(done, total int64)) error {
	err := s.fetch(ctx, t, waiting, progress)
	if err == nil || !t.forRHEL8() || engine.IsTransient(err) {
		return err
	}
	return engine.Failed("%w", err).WithHint("with glibc %s, this workstation needs the rhel8 build of oc, so tools.url and tools.clientSHA256 must be for that one; or %s", t.Glibc, ownClientHint)
}

func (s Source) fetch(ctx context.Context, t Tool, waiting func(), progress func(done, total int64)) error {
	archive, err := t.Archive()
	if err != nil {
		return err
	}
	unlock, err := download.Lock(ctx, t.Path(), waiting)
	if err != nil {
		return err
	}
	defer unlock()
	if t.Cached() {
		return nil
	}
	checksum := t.Pinned
	if checksum == "" {
		if checksum, err = s.Downloads.Checksum(ctx, s.file(t.Version, checksumsFile), archive); err != nil {
			return err
		}
	}
	unverified, packed := t.Path()+".unverified", t.Path()+".tar.gz"
	defer os.Remove(unverified)
	defer os.Remove(packed)
	err = s.Downloads.Fetch(ctx, download.File{
		URL: s.file(t.Version, archive), Checksum: checksum, Path: packed, Progress: progress,
		Consume: func(r io.Reader) error { return unpack(r, t.Name, unverified) },
	})
	if _, wrong := errors.AsType[*download.ChecksumError](err); wrong {
		return engine.Failed("%w", err).WithHint("run again; if it stays wrong, check tools.url, tools.installerSHA256 and tools.clientSHA256")
	}
	if err == nil {
		err = atomicfile.Rename(unverified, t.Path())
	}
	if err != nil {
		return err
	}
	verified, err := t.receipt(checksum)
	if err != nil {
		return err
	}
	data, _ := json.Marshal(verified)
	return atomicfile.Write(t.Path()+".json", data, 0o600)
}

// unpack writes one program of a .tar.gz to target. No name from the archive
// is used as a path.
func unpack(packed io.Reader, name, target string) error {
	unzipped, err := gzip.NewReader(packed)
	if err != nil {
		return fmt.Errorf("unpack it: %w", err)
	}
	for archive := tar.NewReader(unzipped); ; {
		entry, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return fmt.Errorf("it holds no program named %s", name)
		case err != nil:
			return fmt.Errorf("unpack it: %w", err)
		case entry.Typeflag != tar.TypeReg || path.Base(entry.Name) != name:
			continue
		}
		return writeProgram(target, archive)
	}
}

// writeProgram makes a large file durable. It flushes as it goes, or the disk
// would start to write the gigabyte only after the download had ended.
func writeProgram(target string, content io.Reader) error {
	file, err := os.OpenFile(target, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o700)
	if err != nil {
		return err
	}
	written := make(chan struct{})
	var flusher sync.WaitGroup
	var flushErr error
	flusher.Go(func() {
		for last := false; !last && flushErr == nil; flushErr = file.Sync() {
			select {
			case <-written:
				last = true
			case <-time.After(250 * time.Millisecond):
			}
		}
	})
	_, err = download.Copy(file, content)
	close(written)
	flusher.Wait()
	return errors.Join(err, flushErr, file.Close())
}
