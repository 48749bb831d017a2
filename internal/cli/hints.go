package cli

import (
	"cmp"
	"os"
	"regexp"
	"strings"
	"sync"

	"snowiz/internal/engine"
)

var proposedCommand = regexp.MustCompile("`snowiz( [^`\n]*)?`")

// The commands that a text may propose without their argument.
var (
	lacksName = regexp.MustCompile(`^(status|logs|credentials|rebuild|destroy|certs renew)( --.*)?$`)
	lacksFile = regexp.MustCompile(`^(plan|validate|render)$`)
)

// hints makes the commands that a text proposes work when they are pasted. The
// steps that write such a text know neither the command line nor the other clusters.
type hints struct {
	mu      sync.Mutex
	cluster string
	// saved is the path of the cluster's saved answers, and own that of the file which the user gave.
	saved, own string
}

// about says which cluster the texts are about from now on.
func (h *hints) about(cluster, savedAnswers string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.cluster != cluster {
		h.own = ""
	}
	h.cluster, h.saved = cluster, savedAnswers
}

// from says which file of the user's holds that cluster's answers. A pipe cannot be read again.
func (h *hints) from(path string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(path, "/dev/") && !sameFolder(path, h.saved) {
		h.own = path
	}
}

// fromSaved says that the saved answers are the user's only file, unless another has been named.
func (h *hints) fromSaved() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.own = cmp.Or(h.own, h.saved)
}

// complete adds what each command lacks, and the flags that chose this run's state.
// Without those, a hint from the demo would act on a real cluster.
func (h *hints) complete(text, stateFlags string) string {
	if !strings.Contains(text, "`snowiz") {
		return text
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return proposedCommand.ReplaceAllStringFunc(text, func(command string) string {
		args := strings.TrimSpace(strings.TrimPrefix(strings.Trim(command, "`"), "snowiz"))
		if strings.Contains(args, "--help") || stateFlags != "" && strings.Contains(command, stateFlags) {
			return command
		}
		return "`" + strings.TrimSpace("snowiz "+h.withArguments(args)) + stateFlags + "`"
	})
}

func (h *hints) withArguments(args string) string {
	if h.cluster == "" {
		return args
	}
	file := quoteFlagValue(cmp.Or(h.own, h.saved))
	switch {
	case args == "rebuild" && h.own != "": // by itself it would read the saved answers, and miss the user's edit
		return "rebuild " + h.cluster + " --answers " + file
	case args == "render":
		return "render " + file + " --dir rendered"
	case lacksFile.MatchString(args):
		return args + " " + file
	case h.own != "":
		args = strings.Replace(args, "--answers FILE", "--answers "+file, 1)
	}
	if parts := lacksName.FindStringSubmatch(args); parts != nil {
		return parts[1] + " " + h.cluster + parts[2]
	}
	return args
}

// stateFlags returns the flags that chose this run's state, each after a space.
func (a *app) stateFlags() (flags string) {
	switch a.demo {
	case "":
	case defaultDemo:
		flags = " --demo"
	default:
		flags = " --demo=" + quoteFlagValue(a.demo)
	}
	if a.stateDir != "" {
		flags += " --state-dir=" + quoteFlagValue(a.stateDir)
	}
	return flags
}

// quoteFlagValue quotes a path if it needs it. A path that single quotes cannot hold becomes DIR, for
// the user to fill in.
func quoteFlagValue(path string) string {
	switch {
	case strings.ContainsAny(path, "'\"\\`\n"):
		return "DIR"
	case strings.ContainsAny(path, " $&;|<>()*?[]{}!#"):
		return "'" + path + "'"
	}
	return path
}

// CompleteHint returns a text as it is printed for a cluster whose answers are saved at a path, for checking the manual and the messages.
func CompleteHint(text, cluster, savedAnswers string) string {
	var h hints
	h.about(cluster, savedAnswers)
	return h.complete(text, "")
}

// withHint returns an error's text, and under it the hint if there is one.
func withHint(err error) string { return strings.TrimSpace(err.Error() + "\n" + engine.HintOf(err)) }
