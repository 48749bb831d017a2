package kubeadm

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// InStream reports whether release, such as 1.34.3, belongs to stream, such as 1.34. A pre-release does not.
func InStream(release, stream string) bool {
	parsed, err := version.ParseSemantic(release)
	return err == nil && release == fmt.Sprintf("%s.%d", stream, parsed.Patch())
}

// Digest returns the SHA-256 of data, as sha256sum prints it.
func Digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// IsDigest reports whether Digest could have returned text.
func IsDigest(text string) bool {
	sum, err := hex.DecodeString(text)
	return err == nil && len(sum) == sha256.Size && text == strings.ToLower(text)
}
