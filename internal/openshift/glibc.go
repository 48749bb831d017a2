package openshift

import (
	"bytes"
	"context"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proc"
)

// Glibc is the version of a workstation's C library, such as 2.31. It is empty
// if that is not glibc, or is not known.
//
// From 4.16 on, the usual oc is built on RHEL 9 and needs glibc 2.34. A build
// for RHEL 8, which needs 2.28, is published beside it. The installer is static.
type Glibc string

// FindGlibc asks the workstation.
func FindGlibc(ctx context.Context, run proc.Runner) Glibc {
	var out bytes.Buffer
	err := run(ctx, proc.Command{Path: "getconf", Args: []string{"GNU_LIBC_VERSION"}, Stdout: &out})
	if version, found := strings.CutPrefix(strings.TrimSpace(out.String()), "glibc "); err == nil && found {
		return Glibc(version)
	}
	return ""
}

func (g Glibc) before(minor uint) bool { return g != "" && !Version(g).AtLeast(2, minor) }

// Refusal returns an error if no published oc runs with this library.
func (g Glibc) Refusal() error {
	if !g.before(28) {
		return nil
	}
	return engine.Refused("this workstation has glibc %s, and oc needs 2.28 or later", g).WithHint(ownClientHint)
}

const ownClientHint = "name an oc that runs on this workstation in tools.client, or run snowiz on a system with glibc 2.34 or later"
