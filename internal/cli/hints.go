package cli

import (
	"regexp"
	"strings"
)

var proposedCommand = regexp.MustCompile("`snowiz( [^`\n]*)?`")

// addStateFlags adds this run's --demo and --state-dir to each command that a text
// proposes. Without them, a hint from the demo would act on a real cluster.
func (a *app) addStateFlags(text string) string {
	flags := a.stateFlags()
	if flags == "" || !strings.Contains(text, "`snowiz") {
		return text
	}
	return proposedCommand.ReplaceAllStringFunc(text, func(command string) string {
		if strings.Contains(command, flags) || strings.Contains(command, "--help") {
			return command
		}
		return strings.TrimSuffix(command, "`") + flags + "`"
	})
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
