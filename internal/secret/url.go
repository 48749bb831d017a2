package secret

import (
	"net/url"
	"strings"
)

// InURL returns the parts of a URL that may be secret, as the text spells them:
// its user information and each name=value of its query. Other text has none.
func InURL(text string) []string {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme == "ssh" {
		return nil
	}
	parts := strings.FieldsFunc(u.RawQuery, func(r rune) bool { return r == '&' })
	if u.User != nil {
		_, rest, _ := strings.Cut(text, "//")
		authority, _, _ := strings.Cut(rest, "/")
		parts = append(parts, authority[:strings.LastIndex(authority, "@")])
	}
	return parts
}
