package answers

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"go.yaml.in/yaml/v4"
	"golang.org/x/crypto/ssh"

	"snowiz/internal/answers/field"
	"snowiz/internal/secret"
)

// recipients reads the public keys that the backup is encrypted to.
func recipients(b *Backup) field.Value {
	keys := field.Content{Parse: parseRecipients, IsPath: func(text string) bool { return !isPrivateKey(text) && field.LooksLikePath(text) }}
	return field.Value{
		Kind: KindList, Shape: field.ShapeList,
		Read: func(r *field.Resolver, in field.Input) (*yaml.Node, error) {
			b.Encrypted = true
			canonical := field.ReadList(r, in, &b.Recipients, splitRecipients, func(text string) ([]string, string, error) {
				lines, canonical, err := keys.Read(r, text)
				if path, ok := strings.CutPrefix(canonical, "file:"); ok && strings.HasSuffix(path, ".pub") {
					b.KeyFiles = append(b.KeyFiles, r.ExpandHome(strings.TrimSuffix(path, ".pub")))
				}
				return strings.Split(lines, "\n"), canonical, err
			})
			return canonical, checkTogether(b.Recipients)
		},
		Frozen: func() string { return field.Digest(strings.Join(b.Recipients, "\n")) },
	}
}

// nextAgeKey is nextKey for age's own keys.
var nextAgeKey = regexp.MustCompile(`,\s*(age1)`)

func isPrivateKey(text string) bool {
	return strings.Contains(text, "PRIVATE KEY") || strings.Contains(strings.ToUpper(text), "AGE-SECRET-KEY-") || strings.HasPrefix(text, "PuTTY")
}

func splitRecipients(text string) []string {
	if isPrivateKey(text) {
		return []string{text} // one problem, not one for each line
	}
	var items []string
	for line := range strings.Lines(nextKey.ReplaceAllString(text, "$3\n$1$2")) {
		if !strings.HasPrefix(line, "#") {
			items = append(items, strings.Split(nextAgeKey.ReplaceAllString(line, "\n$1"), "\n")...)
		}
	}
	return slices.DeleteFunc(items, func(item string) bool { return strings.TrimSpace(item) == "" })
}

// parseRecipients takes a key on each line. It never shows them: people give the private key by mistake.
func parseRecipients(text string) (string, error) {
	if isPrivateKey(text) {
		return "", errors.New("this is a private key; give the public one: an SSH key's .pub file, or what `age-keygen -y` prints")
	}
	var keys []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if _, err := parseRecipient(line); err != nil {
			return "", err
		}
		keys = append(keys, line)
	}
	if len(keys) == 0 {
		return "", errors.New("it holds no public key")
	}
	return strings.Join(keys, "\n"), nil
}

func parseRecipient(line string) (age.Recipient, error) {
	if strings.HasPrefix(line, "age1") {
		parsed, err := age.ParseRecipients(strings.NewReader(line))
		if err != nil {
			return nil, errors.New("this is not a whole age public key; keys of age plugins, such as age1yubikey1..., are not supported")
		}
		return parsed[0], nil
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	switch {
	case err != nil:
		return nil, errors.New(`this is not a whole public key, such as "age1..." or "ssh-ed25519 AAAA..."`)
	case key.Type() != ssh.KeyAlgoED25519 && key.Type() != ssh.KeyAlgoRSA:
		return nil, fmt.Errorf("age cannot encrypt to a key of type %s; use ssh-ed25519, ssh-rsa or an age key", key.Type())
	}
	recipient, err := agessh.ParseRecipient(line)
	if err != nil {
		return nil, fmt.Errorf("age cannot encrypt to this %s key; an RSA key needs at least 2048 bits", key.Type())
	}
	return recipient, nil
}

// checkTogether encrypts nothing to the keys, since age refuses some only then,
// such as a post-quantum key beside a classic one.
func checkTogether(keys []string) error {
	var all []age.Recipient
	for _, key := range keys {
		recipient, err := parseRecipient(key)
		if err != nil {
			return err
		}
		all = append(all, recipient)
	}
	if len(all) == 0 {
		return nil
	}
	if _, err := age.Encrypt(io.Discard, all...); err != nil {
		return fmt.Errorf("age cannot encrypt to these keys: %w", err)
	}
	return nil
}

// remotePath matches the host in [USER@]HOST:PATH and in ssh://HOST/PATH.
var remotePath = regexp.MustCompile(`^(ssh://[^/:]+|[^/:]+:)`)

// backupDir is a path on the workstation, or on backup.ssh if that is given.
func backupDir(b *Backup) field.Value {
	v := field.Path(&b.Dir)
	local := v.Read
	v.Read = func(r *field.Resolver, in field.Input) (*yaml.Node, error) {
		if remote := remotePath.FindString(in.Text); remote != "" && !secret.IsReference(in.Text) {
			return nil, fmt.Errorf("%s names a host; give that as backup.ssh, and only the folder here", field.Quote(strings.TrimSuffix(remote, ":")))
		}
		if r.Given("backup.ssh") == "" {
			return local(r, in)
		}
		dir, err := parseLine(field.HomeAsTilde(in.Text))
		// No remote shell expands ~, but a relative path starts in the same place.
		if b.Dir = dir; dir == "~" || strings.HasPrefix(dir, "~/") {
			b.Dir = "." + dir[1:]
		}
		return field.TextNode(dir), err
	}
	return v
}
