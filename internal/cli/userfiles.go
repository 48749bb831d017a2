package cli

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"snowiz/internal/atomicfile"
	"snowiz/internal/engine"
)

// writeUserFiles writes files into a folder of the user's. It first copies each
// file that it would replace with other content, and says where the copy is.
func (a *app) writeUserFiles(dir string, files map[string][]byte) error {
	replaced := map[string][]byte{}
	for name, data := range files {
		path := filepath.Join(dir, name)
		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return err
		case !info.Mode().IsRegular():
			return engine.Refused("%s is not a regular file, so nothing was written", path).WithHint("move it away, or name another place")
		}
		old, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if !bytes.Equal(old, data) {
			replaced[path] = old
		}
	}
	for _, path := range slices.Sorted(maps.Keys(replaced)) {
		kept := path + ".snowiz-" + time.Now().UTC().Format("20060102-150405.000") + ".bak"
		if err := atomicfile.Write(kept, replaced[path], 0o600); err != nil {
			return err
		}
		a.console.Note("The earlier %s is kept as %s.", filepath.Base(path), kept)
	}
	return atomicfile.WriteTree(dir, files)
}
