// Package atomicfile owns the replacing of files, so that a crash or a full
// disk leaves the old content or the new, never a part.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const tempMark = ".tmp-"

// Write is os.WriteFile, made atomic and durable. The mode is set whatever the
// umask and the old file's mode were.
func Write(path string, data []byte, mode fs.FileMode) error {
	if err := write(path, data, mode); err != nil {
		if inner, ok := errors.AsType[*fs.PathError](err); ok {
			err = inner.Err // its path is the temporary file's
		}
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func write(path string, data []byte, mode fs.FileMode) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it exists and is not a regular file")
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+tempMark)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	if _, err := temp.Write(data); err != nil {
		return err
	}
	if err := temp.Chmod(mode); err != nil {
		return err
	}
	if err := temp.Sync(); err != nil {
		return err
	}
	return Rename(temp.Name(), path)
}

// WriteTree writes private files (0600, in folders of 0700) by their paths under
// dir, in the order of those paths.
func WriteTree(dir string, files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := Write(path, files[name], 0o600); err != nil {
			return err
		}
	}
	return nil
}

// Rename is os.Rename, made durable by syncing the target's folder.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// IsTemp reports whether a file name is that of a Write that was killed.
func IsTemp(name string) bool {
	return strings.HasPrefix(name, ".") && strings.HasSuffix(strings.TrimRight(name, "0123456789"), tempMark)
}

// RemoveTempFiles deletes what killed Writes left under dir, as far as it can. Nobody else
// may be writing there.
func RemoveTempFiles(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && IsTemp(entry.Name()) {
			_ = os.Remove(path)
		}
		return nil
	})
}
