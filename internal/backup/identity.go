package backup

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"io"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
	"golang.org/x/crypto/ssh"
)

// ErrPassphrase is a key file that needs a passphrase, or another one.
var ErrPassphrase = errors.New("the passphrase is wrong")

// ParseIdentities reads a key file: an SSH private key, or what age-keygen writes.
// The passphrase is nil until ErrPassphrase has shown that one is needed. No
// error quotes the file.
func ParseIdentities(file, passphrase []byte) (Identities, error) {
	switch text := bytes.TrimSpace(file); {
	case bytes.HasPrefix(text, []byte("age-encryption.org/")):
		return parseEncrypted(file, passphrase)
	case bytes.HasPrefix(text, []byte(armor.Header)):
		encrypted, _ := io.ReadAll(armor.NewReader(bytes.NewReader(text))) // what is cut short does not decrypt
		return parseEncrypted(encrypted, passphrase)
	case bytes.HasPrefix(text, []byte("-----BEGIN")):
		return parseSSHKey(file, passphrase)
	}
	if ids, err := age.ParseIdentities(bytes.NewReader(file)); err == nil {
		return ids, nil
	}
	if _, _, err := parseRecipient(string(bytes.TrimSpace(file))); err == nil {
		return nil, errors.New("it is a public key, and only the private one opens a backup")
	}
	return nil, errors.New("it is neither an SSH private key nor a key file from age-keygen")
}

// parseEncrypted reads a key file that `age --passphrase` has encrypted.
func parseEncrypted(file, passphrase []byte) (Identities, error) {
	key, err := age.NewScryptIdentity(string(passphrase))
	if err != nil {
		return nil, ErrPassphrase
	}
	plain, err := Identities{key}.decrypt(file)
	switch {
	case errors.Is(err, ErrWrongKey):
		return nil, ErrPassphrase
	case err != nil:
		return nil, errors.New("it is an encrypted key file that is damaged")
	}
	return ParseIdentities(plain, nil)
}

func parseSSHKey(file, passphrase []byte) (Identities, error) {
	key, err := ssh.ParseRawPrivateKey(file)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		if len(passphrase) == 0 {
			return nil, ErrPassphrase
		}
		key, err = ssh.ParseRawPrivateKeyWithPassphrase(file, passphrase)
	}
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, ErrPassphrase
	}
	var id age.Identity
	switch key := key.(type) {
	case *ed25519.PrivateKey:
		id, err = agessh.NewEd25519Identity(*key)
	case ed25519.PrivateKey:
		id, err = agessh.NewEd25519Identity(key)
	case *rsa.PrivateKey:
		id, err = agessh.NewRSAIdentity(key)
	default:
		return nil, errors.New("it is not a whole SSH private key of type ed25519 or RSA")
	}
	return Identities{id}, err
}
