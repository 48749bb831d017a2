package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// minLength is the length below which a secret would match ordinary words.
const minLength = 6

// unknownSecrets match secrets that programs print before snowiz can know them. The
// first group is kept.
var unknownSecrets = []struct {
	substring string // a cheap test, since every log line passes here
	pattern   *regexp.Regexp
}{
	{"password:", regexp.MustCompile(`(password: \\*")[^"\\]+`)},
	{"auths", regexp.MustCompile(`()\{[\s\\n]*\\*"auths\\*"\s*:.*\}`)},
	{"PRIVATE KEY", regexp.MustCompile(`(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`)},
	{"://", regexp.MustCompile(`(://[^/\s:@]+:)[^/\s@]+(?:@)`)},
	{"@", regexp.MustCompile(`((?:https?|oci)://)[^/\s:@]+(?:@)`)},
	{"?", regexp.MustCompile(`(?i)((?:[?&]|\\u0026)[\w-]*(?:token|key|secret|password|sig|signature|credential)=)[^&\s"'\\]+`)},
	{"token", regexp.MustCompile(`(token\W{1,4}[a-z0-9]{6}\.)[a-z0-9]{16}\b`)}, // kubeadm's
}

// Redactor masks known secrets in text. The zero value is ready to use.
type Redactor struct {
	mu    sync.RWMutex
	known []string // longest first, so that a secret that contains another is masked whole
}

// Add makes the redactor mask these secrets: as they are, quoted, URL-escaped
// and in base64, and for a pull secret each of its credentials as well.
func (r *Redactor) Add(values ...Value) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, v := range values {
		for _, text := range append(credentials(v.Reveal()), v.Reveal()) {
			if len(text) < minLength {
				continue
			}
			quoted := strconv.Quote(text)
			r.known = append(r.known, text, quoted[1:len(quoted)-1], url.QueryEscape(text), base64.StdEncoding.EncodeToString([]byte(text)))
		}
	}
	slices.SortFunc(r.known, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	r.known = slices.Compact(r.known)
}

// Redact returns text with every secret masked.
func (r *Redactor) Redact(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, known := range r.known {
		text = strings.ReplaceAll(text, known, Mask)
	}
	for _, kind := range unknownSecrets {
		if strings.Contains(text, kind.substring) {
			text = kind.pattern.ReplaceAllStringFunc(text, func(match string) string {
				kept := kind.pattern.FindStringSubmatch(match)[1]
				if strings.HasSuffix(match, "@") {
					return kept + Mask + "@"
				}
				return kept + Mask
			})
		}
	}
	return text
}

func credentials(pullSecret string) []string {
	var parsed struct {
		Auths map[string]struct{ Auth string }
	}
	if json.Unmarshal([]byte(pullSecret), &parsed) != nil {
		return nil
	}
	var found []string
	for _, entry := range parsed.Auths {
		plain, _ := base64.StdEncoding.DecodeString(entry.Auth)
		_, password, _ := strings.Cut(string(plain), ":")
		found = append(found, entry.Auth, password)
	}
	return found
}
