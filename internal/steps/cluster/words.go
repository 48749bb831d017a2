package cluster

import (
	"fmt"
	"strings"
	"time"
)

// Unknown stands for whatever could not be read.
const Unknown = "unknown"

// Row is one line of a summary.
type Row struct{ Label, Value string }

// ShortList lists up to three names, and counts the rest.
func ShortList(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s, +%d", strings.Join(names[:shown], ", "), len(names)-shown)
}

// LocalTime formats a moment in the workstation's zone.
func LocalTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04 MST") }

// Usage is a distribution's part of the summary of a finished install.
type Usage struct {
	Login  []Row // shown before the kubeconfig
	Access []Row // shown after it
	Notes  []string
}

// Console is a cluster's web console and its first account. It is zero if there is none.
type Console struct{ URL, User, Password string }
