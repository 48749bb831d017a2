package secret

import "strings"

// IsReference reports whether text says where a value is kept, as file:PATH or env:NAME.
func IsReference(text string) bool {
	return strings.HasPrefix(text, "file:") || strings.HasPrefix(text, "env:")
}
