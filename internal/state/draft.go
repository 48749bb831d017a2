package state

import (
	"os"
	"path/filepath"

	"snowiz/internal/atomicfile"
)

// DraftDir returns the folder of a wizard's draft. Like a cluster's, it holds
// AnswersFile and SecretsDir.
func (s Store) DraftDir(name string) string { return filepath.Join(s.Root, "drafts", name) }

// Drafts lists the names of the drafts, in order.
func (s Store) Drafts() []string {
	entries, _ := os.ReadDir(s.DraftDir("")) // without that folder there are none
	var names []string
	for _, e := range entries {
		if _, err := os.Stat(filepath.Join(s.DraftDir(e.Name()), AnswersFile)); err == nil {
			names = append(names, e.Name())
		}
	}
	return names
}

// SaveDraft writes a draft's secrets, by their names under SecretsDir, and then
// the answers that refer to them. It deletes the secrets of an earlier save that are no longer used.
func (s Store) SaveDraft(name string, answers []byte, secrets map[string][]byte) error {
	dir := filepath.Join(s.DraftDir(name), SecretsDir)
	if err := atomicfile.WriteTree(dir, secrets); err != nil {
		return err
	}
	if err := atomicfile.WriteTree(s.DraftDir(name), map[string][]byte{AnswersFile: answers}); err != nil {
		return err
	}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if secrets[e.Name()] == nil {
			_ = os.Remove(filepath.Join(dir, e.Name())) // if this fails, DropDraft removes it
		}
	}
	return nil
}

// DropDraft removes a draft and its secrets. Files that the user put beside them stay.
func (s Store) DropDraft(name string) error {
	for _, own := range []string{SecretsDir, AnswersFile} {
		if err := os.RemoveAll(filepath.Join(s.DraftDir(name), own)); err != nil {
			return err
		}
	}
	atomicfile.RemoveTempFiles(s.DraftDir(name))
	_ = os.Remove(s.DraftDir(name)) // fails unless it is empty
	return nil
}
