package cli

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/steps"
	"snowiz/internal/ui"
)

func everything(string) bool { return true }

func (a *app) validateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "validate FILE", Short: "Check an answers file, offline", Args: cobra.MaximumNArgs(1),
		Long: "Check an answers file, offline. With --output json, print it normalised and with its defaults.",
		RunE: func(_ *cobra.Command, args []string) error {
			given, err := a.readFile(args)
			if err == nil {
				err = given.require(everything)
			}
			if err != nil {
				return err
			}
			for _, w := range given.warnings {
				a.console.Note("%s (%s)", w.Text, w.Hint)
			}
			if a.console.Mode == ui.ModeJSON {
				_, err := a.console.Write(given.draft.JSON(answers.Sources{}))
				return err
			}
			c := given.resolved.Cluster
			a.console.Print("The answers are valid: %s, %s %s. `snowiz plan` checks them against your machines.", c.Domain(), c.Distribution, c.Version)
			return nil
		},
	}
}

// imagine returns the install that a file describes, on a state that lives only in memory.
func (a *app) imagine(given input) (*steps.Install, error) {
	cluster, err := a.store.OpenReadOnly(given.resolved.Cluster.Name)
	if err != nil {
		return nil, err
	}
	in := a.newInstall(given.resolved, cluster)
	return in, in.EnsureIdentity()
}

func (a *app) renderCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use: "render FILE --dir OUT", Short: "Write install-config.yaml and agent-config.yaml, offline", Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if dir == "" {
				return engine.Invalid("render needs a folder to write to").WithHint("add --dir OUT")
			}
			given, err := a.readFile(args)
			if err == nil {
				err = given.require(steps.GoesIntoImage)
			}
			if err != nil {
				return err
			}
			if !given.resolved.IsOpenShift() {
				return engine.Invalid("the kubernetes distribution has no installer files").WithHint("`snowiz plan` shows what its install would do")
			}
			// No identity is drawn, so that the same answers always give the same files.
			cluster, err := a.store.OpenReadOnly(given.resolved.Cluster.Name)
			if err != nil {
				return err
			}
			in := a.newInstall(given.resolved, cluster)
			files, err := in.Render()
			if err == nil {
				err = a.writeUserFiles(dir, files)
			}
			if err != nil {
				return err
			}
			for _, name := range slices.Sorted(maps.Keys(files)) {
				a.console.Print("%s", filepath.Join(dir, name))
			}
			a.console.Note("install-config.yaml holds your pull secret.")
			if !in.State.Facts().Started() {
				a.console.Note("The disk's serial number, and the MAC unless node.mac gives it, are examples: an install chooses its own.")
			}
			return nil
		},
	}
	command.Flags().StringVar(&dir, "dir", "", "`OUT`, the folder to write to")
	return command
}
