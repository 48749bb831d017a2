package cli

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/steps"
)

func rebuildCommand(a *app) *cobra.Command {
	var file string
	command := clusterCommand(a, "rebuild", "Install a cluster again, on new disks", func(command *cobra.Command, args []string) error {
		purpose, needs := "rebuild", answers.Needs(nil)
		if file != "" {
			purpose, needs = "rebuild --answers", answers.Needs{"cluster.name"}
		}
		return a.withLock(purpose, needs, args, func(rb *steps.Runbook, given input) (err error) {
			if file != "" {
				if given, err = a.readFile([]string{file}); err != nil {
					return err
				}
				if name := given.resolved.Cluster.Name; name != rb.State.Name {
					return engine.Invalid("%s describes the cluster %s, not %s", file, name, rb.State.Name)
				}
				if given, err = a.keepDNSKeys(given, rb.State); err != nil {
					return err
				}
			}
			err = rebuild(command.Context(), a, a.newRunbook(given.resolved, rb.State), given)
			if err != nil && file == "" {
				return withAnswersFlag(err, rb.State.Name)
			}
			return err
		})
	})
	command.Example = "  snowiz rebuild sno\n  snowiz rebuild sno --answers answers.yaml   with changed answers"
	command.Flags().StringVar(&file, "answers", "", "install from this `FILE` instead of the saved answers; any answer may differ")
	return runFlags(a, command)
}

func rebuild(ctx context.Context, a *app, rb *steps.Runbook, given input) error {
	if err := given.newBuild.Err(); err != nil {
		return err
	}
	rb.PreviousDNS = given.previousDNS
	result, err := rb.Rebuild(ctx, a.request(rb, given), func() (*steps.Runbook, error) { return a.openReadOnly(given) })
	if err == nil {
		printSummary(a, rb, result.ClusterChecked)
	}
	return err
}

var dottedWord = regexp.MustCompile(`\w+(\.\w+)+`)

// withAnswersFlag adds to an error that names an answer how a rebuild takes a changed one.
func withAnswersFlag(err error, name string) error {
	text := withHint(err)
	if strings.Contains(text, "--answers") || !slices.ContainsFunc(dottedWord.FindAllString(text, -1), answers.IsKey) {
		return err
	}
	reminder := engine.Failed("this rebuild read the saved answers").WithHint("to change one, edit your file and run `snowiz rebuild %s --answers FILE`", name)
	return errors.Join(err, reminder) // err comes first to set the exit code
}
