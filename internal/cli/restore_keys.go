package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"snowiz/internal/backup"
	"snowiz/internal/engine"
	"snowiz/internal/remote"
	"snowiz/internal/ui"
)

// passphraseTries is as many as ssh allows.
const passphraseTries = 3

// keyring reads the files of --identity once an archive needs them.
type keyring struct {
	console ui.Console
	home    string
	paths   []string
	args    []string // of the command, for a hint that repeats it

	loaded backup.Identities
}

// open returns what a copy holds. Its errors wrap those of the copy's Open.
func (k *keyring) open(ctx context.Context, c backup.Copy) (backup.Snapshot, error) {
	if !c.Encrypted() {
		return c.Open(nil)
	}
	if len(k.paths) == 0 && k.console.CanPrompt() {
		k.console.Note("The backup in %s is encrypted%s.", c.Location, recipientsOf(c))
		path, err := k.console.AskLine(ctx, "The file of the private key", k.ownKey(c))
		if err != nil {
			return backup.Snapshot{}, err
		}
		if path != "" {
			k.paths = []string{path}
		}
	}
	if len(k.paths) == 0 {
		return backup.Snapshot{}, engine.Invalid("the backup in %s is encrypted%s", c.Location, recipientsOf(c)).WithHint("name the private key: `%s`", k.command(c))
	}
	if k.loaded == nil {
		for _, path := range k.paths {
			identities, err := k.load(ctx, path)
			if err != nil {
				return backup.Snapshot{}, err
			}
			k.loaded = append(k.loaded, identities...)
		}
	}
	snapshot, err := c.Open(k.loaded)
	if errors.Is(err, backup.ErrWrongKey) {
		err = engine.Invalid("%s does not open the backup in %s: %w%s", strings.Join(k.paths, ", "), c.Location, err, strings.Replace(recipientsOf(c), " to", ", namely", 1)).
			WithHint("name the private key of one of its recipients: `%s`", k.command(c))
	}
	return snapshot, err
}

func (k *keyring) load(ctx context.Context, path string) (backup.Identities, error) {
	if strings.Contains(path, "AGE-SECRET-KEY-") || strings.Contains(path, "PRIVATE KEY") {
		return nil, engine.Invalid("--identity takes the name of a file, not the key itself")
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok { // no shell expands it after --identity=
		path = filepath.Join(k.home, rest)
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, engine.Invalid("--identity: %w", err).WithHint("name the file of an age or SSH private key")
	}
	identities, err := backup.ParseIdentities(file, nil)
	if errors.Is(err, backup.ErrPassphrase) && !k.console.CanPrompt() {
		return nil, engine.Invalid("--identity: %s has a passphrase, and there is no terminal to ask on", path).
			WithHint("run this in a terminal, or use a key without a passphrase; ssh-agent cannot decrypt a backup")
	}
	question := "Passphrase of " + path
	for try := 0; try < passphraseTries && errors.Is(err, backup.ErrPassphrase); try++ {
		passphrase, askErr := k.console.AskPassphrase(ctx, question)
		if askErr != nil {
			return nil, askErr
		}
		identities, err = backup.ParseIdentities(file, []byte(passphrase))
		question = "That is not it. Passphrase of " + path
	}
	if err != nil {
		return nil, engine.Invalid("--identity: %s: %w", path, err)
	}
	return identities, nil
}

func recipientsOf(c backup.Copy) string {
	if manifest, ok := c.Manifest(); ok {
		return " to " + strings.Join(manifest.Recipients, " and ")
	}
	return ""
}

// ownKey returns the user's SSH key that is among a copy's recipients, if there is one. It reads only public keys.
func (k *keyring) ownKey(c backup.Copy) string {
	manifest, _ := c.Manifest()
	paths, _ := filepath.Glob(filepath.Join(k.home, ".ssh", "*.pub"))
	for _, path := range paths {
		line, _ := os.ReadFile(path)
		if key, err := backup.ParseRecipients([]string{string(line)}); err == nil && slices.Contains(manifest.Recipients, key.Fingerprints[0]) {
			return strings.TrimSuffix(path, ".pub")
		}
	}
	return ""
}

// command is this restore once more, with the right key if that is known.
func (k *keyring) command(c backup.Copy) string {
	words := []string{"snowiz", "restore"}
	for _, word := range slices.Concat(k.args, []string{"--identity", cmp.Or(k.ownKey(c), "KEY_FILE")}) {
		words = append(words, remote.QuoteIfNeeded(word))
	}
	return strings.Join(words, " ")
}
