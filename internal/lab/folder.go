package lab

import (
	"errors"
	"os"
	"path/filepath"

	"snowiz/internal/lab/world"
)

// markerFile is the first file of a new lab, so that a partly created lab is still recognized.
const markerFile = ".snowiz-lab"

// ErrOtherFiles is a folder that cannot become a lab without risk to what is in it.
var ErrOtherFiles = errors.New("it has other files in it, and is not a lab")

// IsLab reports whether a folder holds a lab.
func IsLab(dir string) bool {
	if _, err := os.Stat(filepath.Join(dir, markerFile)); err == nil {
		return true
	}
	// The first release wrote no marker file.
	w, err := world.NewFile[world.World](filepath.Join(dir, "world.json")).Read()
	return err == nil && w.Proxmox.Version != ""
}

// claimFolder makes sure that the folder is a lab, or a new or empty one that may become one.
func claimFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	switch {
	case err != nil:
		return err
	case len(entries) == 0:
		return os.WriteFile(filepath.Join(dir, markerFile), nil, 0o600)
	case !IsLab(dir):
		return ErrOtherFiles
	}
	return nil
}

// Reset empties a lab, so that the next Open starts afresh. Files that the user put beside the lab's own stay.
func Reset(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil || !IsLab(dir) {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, markerFile), nil, 0o600); err != nil {
		return err
	}
	own := []string{
		"state", "cache", "backup", "secrets", "home", "answers.yaml", "requests.jsonl",
		"world.json*", "keys.json*", "checksums.json*", "cluster-*.json*", "debian-*.json*", "snapshots",
	}
	for _, pattern := range own {
		for _, entry := range entries {
			if matches, _ := filepath.Match(pattern, entry.Name()); matches {
				err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
			}
		}
	}
	return err
}

// HomeDir returns the folder that stands for the user's home folder.
func (l *Lab) HomeDir() string { return l.path("home") }
