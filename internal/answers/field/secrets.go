package field

import (
	"encoding/base64"
	"net/url"
	"regexp"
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

// Secrets returns every secret that the fields and their records hold: those of the
// secret keys, those in URLs, and the values in YAML documents whose keys say that they are secret.
func Secrets(fields []Field) []secret.Value {
	var secrets []secret.Value
	values := storedValues(fields)
	for _, v := range values {
		secrets = append(secrets, v.secrets()...)
	}
	for _, text := range documentSecrets(values, false) {
		if !plainWord.MatchString(text.Reveal()) {
			secrets = append(secrets, text)
		}
	}
	return secrets
}

// PossibleSecrets returns all that may be secret in the fields' YAML documents, such as every value of a Secret manifest.
func PossibleSecrets(fields []Field) []secret.Value {
	return documentSecrets(storedValues(fields), true)
}

// storedValues returns the value of each field. In place of a record, it returns those of its members.
func storedValues(fields []Field) []Value {
	var values []Value
	for _, f := range fields {
		if f.Value.stored == nil {
			values = append(values, f.Value)
			continue
		}
		for _, record := range f.Value.stored() {
			values = append(values, storedValues(record.members)...)
		}
	}
	return values
}

func (v Value) secrets() (found []secret.Value) {
	switch {
	case v.secret == nil:
		for _, part := range secret.InURL(v.Frozen()) {
			found = append(found, secret.New(part))
		}
	case v.secret.IsZero():
	case !v.isURL:
		found = append(found, *v.secret)
	default:
		if u, err := url.Parse(v.secret.Reveal()); err == nil && u.User != nil {
			password, _ := u.User.Password()
			found = append(found, *v.secret, secret.New(password))
		}
	}
	return found
}

// documentSecrets searches the YAML documents among the values. With wholeSecrets,
// it also takes all the data of each Secret manifest.
func documentSecrets(values []Value, wholeSecrets bool) (found []secret.Value) {
	var walk func(n *yaml.Node, inSecret bool)
	walk = func(n *yaml.Node, inSecret bool) {
		isSecret := wholeSecrets && yamldoc.TextAt(n, "kind") == "Secret"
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
	for _, v := range values {
		if v.yamlFiles == nil {
			continue
		}
		for _, file := range v.yamlFiles() {
			documents, _ := yamldoc.Parse(file.Data) // Resolve has reported any mistake
			for _, document := range documents {
				walk(document, false)
			}
		}
	}
	return found
}
