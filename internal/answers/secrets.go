package answers

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
	"snowiz/internal/secret"
)

var (
	secretName = regexp.MustCompile(`(?i)(password|passwd|passphrase|token|psk|secret|(api|access|secret|private|certificate)[-_]?key)$`)
	// plainWord is more likely the name of a Secret or of its key than a password.
	plainWord = regexp.MustCompile(`^[a-z-]{0,24}$`)
)

// Secrets returns every secret in the answers: those of the secret keys, those
// in URLs, and the values in YAML documents whose keys say that they are secret.
func (a *Answers) Secrets() []secret.Value {
	var secrets []secret.Value
	for _, f := range fieldsOf(a, NewDraft()) {
		secrets = append(secrets, f.secrets()...)
	}
	for _, text := range a.documentSecrets(false) {
		if !plainWord.MatchString(text.Reveal()) {
			secrets = append(secrets, text)
		}
	}
	return secrets
}

// PossibleSecrets adds all that may be secret, such as every value of a Secret
// manifest. Masking these hides ordinary words too, which suits only a bug report.
func (a *Answers) PossibleSecrets() []secret.Value {
	return append(a.Secrets(), a.documentSecrets(true)...)
}

// secrets returns those in the stored value of a key, and of any keys inside it.
func (f Field) secrets() (found []secret.Value) {
	switch v := f.value; {
	case v.stored != nil:
		for _, member := range v.stored() {
			found = append(found, member.secrets()...)
		}
	case v.secret == nil:
		for _, part := range secret.InURL(v.frozen()) {
			found = append(found, secret.New(part))
		}
	case v.secret.IsZero():
	case !within(f.Key, "proxy"):
		found = append(found, *v.secret)
	default:
		if u, err := url.Parse(v.secret.Reveal()); err == nil && u.User != nil {
			password, _ := u.User.Password()
			found = append(found, *v.secret, secret.New(password))
		}
	}
	return found
}

func (a *Answers) documentSecrets(wholeSecrets bool) (found []secret.Value) {
	k := a.Kubernetes
	texts := [][]byte{a.Node.NMState, k.Config, k.NetworkManifest}
	for _, f := range slices.Concat(a.Image.Manifests, k.Manifests, k.Patches) {
		texts = append(texts, f.Data)
	}
	for _, chart := range k.Charts {
		texts = append(texts, chart.Values)
	}
	if k.NetworkChart != nil {
		texts = append(texts, k.NetworkChart.Values)
	}
	var walk func(n *yaml.Node, inSecret bool)
	walk = func(n *yaml.Node, inSecret bool) {
		isSecret := wholeSecrets && textAt(n, "kind") == "Secret"
		for key, value := range yamldoc.Pairs(n) {
			if value.Kind == yaml.ScalarNode && (inSecret || secretName.MatchString(key.Value)) {
				found = append(found, secret.New(value.Value))
				if decoded, err := base64.StdEncoding.DecodeString(value.Value); err == nil && utf8.Valid(decoded) {
					found = append(found, secret.New(string(decoded)))
				}
			}
			walk(value, isSecret && (key.Value == "data" || key.Value == "stringData"))
		}
		if n.Kind == yaml.SequenceNode {
			for _, item := range n.Content {
				walk(item, false)
			}
		}
	}
	for _, text := range slices.DeleteFunc(texts, func(text []byte) bool { return text == nil }) {
		documents, _ := yamldoc.Parse(text) // Resolve has reported any mistake
		for _, document := range documents {
			walk(document, false)
		}
	}
	return found
}
