package answers

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/crypto/ssh"

	"snowiz/internal/answers/field"
	"snowiz/internal/answers/yamldoc"
)

// OKDPullSecret is the placeholder that OKD documents: its images are public,
// but the installer insists on a secret.
const OKDPullSecret = `{"auths":{"fake":{"auth":"aWQ6cGFzcwo="}}}`

// parsePullSecret returns compact JSON with sorted keys, so that every way of
// writing a secret gives the same one.
func parsePullSecret(text string) (string, error) {
	data := []byte(unwrapJSON(text))
	if err := yamldoc.CheckUTF8(text); err != nil && !utf8.Valid(data) {
		return "", err
	}
	var whole map[string]any
	var parsed struct {
		Auths map[string]struct{ Auth, CredsStore string }
	}
	switch {
	case !json.Valid(data):
		return "", errors.New("the pull secret is not whole JSON; it may be cut off, so download or copy it again")
	case json.Unmarshal(data, &whole) != nil || json.Unmarshal(data, &parsed) != nil || whole["auths"] == nil || len(parsed.Auths) == 0:
		return "", errors.New(`the pull secret lists no registry under "auths"; download it again from Red Hat's console`)
	}
	for _, registry := range slices.Sorted(maps.Keys(parsed.Auths)) {
		entry := parsed.Auths[registry]
		if entry.Auth == "" && entry.CredsStore != "" {
			continue
		}
		login, err := base64.StdEncoding.DecodeString(entry.Auth)
		if err != nil || !bytes.Contains(login, []byte(":")) {
			return "", fmt.Errorf(`the pull secret's entry for %s needs an "auth" that is user:password in base64`, field.Quote(registry))
		}
	}
	var compact strings.Builder
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(whole)
	return strings.TrimSpace(compact.String()), err
}

// unwrapJSON takes off the quotes that came along from another file, and turns a YAML mapping into JSON.
func unwrapJSON(text string) string {
	for range 2 {
		if json.Valid([]byte(text)) && strings.HasPrefix(text, "{") {
			break
		}
		n, err := field.ParseOne([]byte(text))
		if err != nil {
			break
		}
		if n.Kind == yaml.MappingNode {
			return string(yamldoc.JSON(n))
		}
		text = strings.TrimSpace(n.Value)
	}
	return text
}

var (
	// OPNsense's keys are base64, and so may start with a slash.
	base64Key   = regexp.MustCompile(`^[A-Za-z0-9+/=]{60,}$`)
	placeholder = regexp.MustCompile(`^(\$\w+|\$\{\w+\}|<.*>)$`)
)

// apiKey is a token's secret or an API key, which may also be given by a bare path.
func apiKey(parse func(string) (string, error)) field.Content {
	return field.Content{
		IsPath: func(text string) bool { return field.LooksLikePath(text) && !base64Key.MatchString(text) },
		Parse: func(text string) (string, error) {
			if placeholder.MatchString(text) {
				return "", errors.New("this is a placeholder or a shell variable; give the value itself, env:NAME or file:PATH")
			}
			return parse(text)
		},
	}
}

// keyFileLine also takes the file that OPNsense offers for download, which has
// a line key=... and a line secret=....
func keyFileLine(name string) func(string) (string, error) {
	return func(text string) (string, error) {
		for line := range strings.Lines(text) {
			if rest, ok := strings.CutPrefix(strings.TrimSpace(line), name+"="); ok && rest != "" {
				return parseLine(rest)
			}
		}
		return parseLine(text)
	}
}

// nextKey finds where another key or file begins, since a key's comment and a path may hold commas.
var nextKey = regexp.MustCompile(`,\s*(file:|env:|[~.]*/|[\w@.-]+ AAAA)|,\s+([^\s,]+\.pub\b)|(\.pub),`)

func sshKeys(c *Cluster) field.Value {
	keys := field.Content{Parse: c.parseSSHKeys, IsPath: field.LooksLikePath}
	split := func(text string) []string {
		if strings.Contains(text, "PRIVATE KEY") || strings.HasPrefix(text, "PuTTY") || strings.HasPrefix(text, "----") {
			return []string{text} // one problem, not one for each line
		}
		lines := strings.Split(nextKey.ReplaceAllString(text, "$3\n$1$2"), "\n")
		return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "#") })
	}
	return field.Value{
		Kind: KindList, Shape: field.ShapeList,
		Read: func(r *field.Resolver, in field.Input) (*yaml.Node, error) {
			return field.ReadList(r, in, &c.SSHKeys, split, func(text string) ([]string, string, error) {
				lines, canonical, err := keys.Read(r, text)
				return strings.Split(lines, "\n"), canonical, err
			}), nil
		},
		Frozen: func() string { return field.Digest(strings.Join(c.SSHKeys, "\n")) },
	}
}

// parseSSHKeys takes authorized_keys lines. It never shows them: people give the private key by mistake.
func (c *Cluster) parseSSHKeys(text string) (string, error) {
	if strings.Contains(text, "PRIVATE KEY") || strings.HasPrefix(text, "PuTTY") {
		return "", errors.New("this is a private key; give the public one, whose file ends in .pub")
	}
	var keys []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		key, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
		switch {
		case err != nil:
			return "", errors.New("this is not a whole public key in OpenSSH's form, such as \"ssh-ed25519 AAAA... you@laptop\"")
		case len(options) > 0:
			return "", errors.New("the key has options before its type, which the node refuses; remove them")
		case strings.Contains(key.Type(), "-cert-"), strings.HasPrefix(key.Type(), "sk-") && c.Distribution != Kubernetes:
			return "", fmt.Errorf("the node refuses keys of type %s; use ssh-ed25519, ssh-rsa or ecdsa-sha2-nistp256", key.Type())
		}
		keys = append(keys, strings.Join(strings.Fields(string(ssh.MarshalAuthorizedKey(key))+yamldoc.ToValid(comment)), " "))
	}
	if len(keys) == 0 {
		return "", errors.New("it holds no public key")
	}
	return strings.Join(keys, "\n"), nil
}

func parseCertificates(text string) ([]*x509.Certificate, error) {
	if strings.Contains(text, "PRIVATE KEY") {
		return nil, errors.New("it holds a private key; give only certificates")
	}
	var all []*x509.Certificate
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d cannot be read: %w", len(all)+1, err)
		}
		all = append(all, certificate)
	}
	if len(all) == 0 || len(all) != strings.Count(text, "-----BEGIN") {
		return nil, errors.New("expected whole certificates in PEM, each from -----BEGIN CERTIFICATE----- to its END line")
	}
	return all, nil
}

func certificates(target *[]byte) field.Value {
	return field.Document(target, field.ShapeText, func(text string) error {
		_, err := parseCertificates(text)
		return err
	})
}

func parsePrivateKey(text string) (string, error) {
	switch block, _ := pem.Decode([]byte(text)); {
	case block == nil || !strings.Contains(text, "PRIVATE KEY"):
		return "", errors.New("expected a private key in PEM")
	case strings.Contains(text, "ENCRYPTED"):
		return "", errors.New("the key has a passphrase; `openssl pkey` writes a copy without one")
	}
	return text + "\n", nil
}
