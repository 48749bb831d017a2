package backup

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"snowiz/internal/tarball"
)

// sumsName lists the archive's other files as sha256sum does. It sorts before
// them, so an archive that is cut short still has it. The first release wrote none.
const sumsName = ".SHA256SUMS"

// ErrDamaged is an archive that is missing, cut short or changed.
var ErrDamaged = errors.New("the archive is damaged")

// Files are contents by relative path.
type Files map[string][]byte

// Snapshot is one cluster's folder as one build needs it.
type Snapshot struct {
	Cluster string
	Files   Files
}

func (f Files) sums() []byte {
	var list []byte
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if name != sumsName {
			list = fmt.Appendf(list, "%s  %s\n", digest(f[name]), name)
		}
	}
	return list
}

// pack returns the snapshot as a tar archive, the same bytes every time.
func (s Snapshot) pack() []byte {
	inner := Files{}
	for name, data := range s.Files {
		inner[path.Join(s.Cluster, name)] = data
	}
	inner[path.Join(s.Cluster, sumsName)] = s.Files.sums()
	return tarball.Pack(inner, time.Time{})
}

func unpack(archive []byte) (Snapshot, error) {
	inner, err := tarball.Unpack(archive)
	if err != nil || len(inner) == 0 {
		return Snapshot{}, ErrDamaged
	}
	s := Snapshot{Files: Files{}}
	for name, data := range inner {
		cluster, name, inFolder := strings.Cut(name, "/")
		if !inFolder || s.Cluster != "" && cluster != s.Cluster {
			return Snapshot{}, ErrDamaged
		}
		s.Cluster, s.Files[name] = cluster, data
	}
	if sums, listed := s.Files[sumsName]; listed && !bytes.Equal(sums, s.Files.sums()) {
		return Snapshot{}, ErrDamaged
	}
	delete(s.Files, sumsName)
	return s, nil
}

// plainCredentials returns the credentials that are saved beside an unencrypted archive, so that they can be read without unpacking it.
func (s Snapshot) plainCredentials() Files {
	files := Files{}
	for name, data := range s.Files {
		if base := path.Base(name); path.Base(path.Dir(name)) == "auth" && (base == kubeconfigName || base == passwordName) {
			files[base] = data
		}
	}
	return files
}
