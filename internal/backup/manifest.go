package backup

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"
)

// Summary is what can be known of a copy without a key. It holds no secret, and
// no digest of a single one, against which a password could be guessed.
type Summary struct {
	Cluster string `json:"cluster"`
	Domain  string `json:"domain"`
	Install string `json:"installID"`
	Build   string `json:"build"`
	// Order is higher for a later build. Backups of the first release have 0.
	Order int `json:"order"`
	// Rebuilt is false for an install's first build.
	Rebuilt bool      `json:"rebuilt"`
	Sealed  time.Time `json:"sealed"`

	// CopyID changes with the content. Host is the workstation that wrote it.
	CopyID      string `json:"copyID"`
	Host        string `json:"host"`
	PKIRevision int    `json:"pkiRevision"`
	// Whole names the credentials that were undamaged when they were copied.
	Whole []string `json:"whole"`
}

// Manifest describes the archive beside it. It is never encrypted.
type Manifest struct {
	Summary
	// Recipients are the fingerprints of the keys that open the archive, if it is encrypted.
	Recipients []string `json:"recipients,omitempty"`
	// Archive is the digest of the file, and Content that of the tar archive within.
	Archive string `json:"archive"`
	Content string `json:"content"`
}

// manifestFile is a Manifest with its own digest, so that a damaged one is detected.
type manifestFile struct {
	Manifest json.RawMessage `json:"manifest"`
	Digest   string          `json:"digest"`
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (m Manifest) encode() []byte {
	// Plain values always encode.
	compact, _ := json.Marshal(m)
	data, _ := json.MarshalIndent(manifestFile{compact, digest(compact)}, "", "  ")
	return append(data, '\n')
}

func decodeManifest(data []byte) (m Manifest, ok bool) {
	var file manifestFile
	if json.Unmarshal(data, &file) != nil {
		return Manifest{}, false
	}
	compact, err := json.Marshal(file.Manifest)
	if err != nil || digest(compact) != file.Digest || json.Unmarshal(compact, &m) != nil {
		return Manifest{}, false
	}
	return m, true
}

// Before reports whether s is of an earlier build than other, and whether that is
// certain. Builds from the first release have no Order, so only their times can be compared.
func (s Summary) Before(other Summary) (before, certain bool) {
	switch {
	case s.Order != other.Order:
		return s.Order < other.Order, true
	case s.Install == other.Install && s.Rebuilt != other.Rebuilt:
		return other.Rebuilt, true
	}
	return s.Sealed.Before(other.Sealed), s.Build == other.Build
}
