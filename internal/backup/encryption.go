package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"
)

// ErrWrongKey is an archive that none of the identities opens.
var ErrWrongKey = errors.New("the archive is encrypted to other keys")

// Recipients are the public keys that an archive is encrypted to. The zero value does not encrypt.
type Recipients struct {
	// Fingerprints name the keys, whatever their order and comments were.
	Fingerprints []string
	keys         []age.Recipient
}

// ParseRecipients reads age public keys and authorized_keys lines.
func ParseRecipients(lines []string) (Recipients, error) {
	var r Recipients
	for _, line := range lines {
		key, fingerprint, err := parseRecipient(strings.TrimSpace(line))
		if err != nil {
			return Recipients{}, err
		}
		if !slices.Contains(r.Fingerprints, fingerprint) {
			r.keys, r.Fingerprints = append(r.keys, key), append(r.Fingerprints, fingerprint)
		}
	}
	slices.Sort(r.Fingerprints)
	return r, nil
}

func parseRecipient(line string) (key age.Recipient, fingerprint string, err error) {
	if public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil {
		key, err = agessh.ParseRecipient(line)
		return key, public.Type() + " " + ssh.FingerprintSHA256(public), err
	}
	keys, err := age.ParseRecipients(strings.NewReader(line))
	if err != nil {
		return nil, "", fmt.Errorf("read a recipient: %w", err)
	}
	if _, postQuantum := keys[0].(*age.HybridRecipient); postQuantum { // some 2,000 characters long
		return keys[0], "age1pq SHA256:" + digest([]byte(line)), nil
	}
	return keys[0], line, nil
}

// IsZero reports whether there is nobody to encrypt to.
func (r Recipients) IsZero() bool { return len(r.keys) == 0 }

func (r Recipients) encrypt(plain []byte) ([]byte, error) {
	var out bytes.Buffer
	w, err := age.Encrypt(&out, r.keys...)
	if err != nil {
		return nil, err
	}
	if _, err := w.Write(plain); err != nil {
		return nil, err
	}
	err = w.Close()
	return out.Bytes(), err
}

// Identities are private keys.
type Identities []age.Identity

func (ids Identities) decrypt(encrypted []byte) ([]byte, error) {
	if len(ids) == 0 {
		return nil, ErrWrongKey
	}
	r, err := age.Decrypt(bytes.NewReader(encrypted), ids...)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, ErrWrongKey
	}
	if err != nil {
		return nil, ErrDamaged
	}
	plain, err := io.ReadAll(r)
	if err != nil {
		return nil, ErrDamaged
	}
	return plain, nil
}
