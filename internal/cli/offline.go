package cli

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"snowiz/internal/answers"
	"snowiz/internal/answers/importer"
	"snowiz/internal/engine"
	"snowiz/internal/steps"
	"snowiz/internal/ui"
)

func validateCommand(a *app) *cobra.Command {
	var noSecrets bool
	command := &cobra.Command{
		Use: "validate FILE", Short: "Check an answers file, offline", Args: cobra.MaximumNArgs(1),
		Long:    "Check an answers file, offline. With --output json, print it normalised and with its defaults.",
		Example: "  snowiz validate answers.yaml\n  snowiz validate answers.yaml --no-secrets   in CI, where the secrets are not available",
		RunE: func(_ *cobra.Command, args []string) error {
			given, err := a.readFile(args)
			if err == nil && !noSecrets {
				err = given.unavailable.Err()
			}
			if err != nil {
				return err
			}
			for _, p := range given.unavailable {
				a.console.Note("Not checked: %v", p)
			}
			for _, w := range given.warnings {
				a.console.Note("%s (%s)", w.Text, w.Hint)
			}
			if a.console.Mode == ui.ModeJSON {
				return a.console.Document(given.draft.JSON(answers.Sources{}))
			}
			c := given.resolved.Cluster
			a.console.Print("The answers are valid: %s, %s %s. `snowiz plan` checks them against your machines.", c.Domain(), c.Distribution, c.Version)
			return nil
		},
	}
	command.Flags().BoolVar(&noSecrets, "no-secrets", false, "pass over the variables and files that are not available, and list them")
	return command
}

func renderCommand(a *app) *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use: "render FILE --dir OUT", Short: "Write install-config.yaml and agent-config.yaml, offline", Args: cobra.MaximumNArgs(1),
		Example: "  snowiz render answers.yaml --dir rendered",
		RunE: func(_ *cobra.Command, args []string) error {
			if dir == "" {
				return engine.Invalid("render needs a folder to write to").WithHint("add --dir OUT")
			}
			given, err := a.readFile(args)
			if err == nil {
				err = steps.RequireForRender(given.unavailable)
			}
			if err != nil {
				return err
			}
			// No identity is drawn, so that the same answers always give the same files.
			folder, err := a.store.OpenReadOnly(given.resolved.Cluster.Name)
			if err != nil {
				return err
			}
			rb := a.newRunbook(given.resolved, folder)
			files, err := rb.Render()
			if err == nil {
				err = a.writeUserFiles(dir, files)
			}
			if err != nil {
				return err
			}
			for _, name := range slices.Sorted(maps.Keys(files)) {
				a.console.Print("%s", filepath.Join(dir, name))
			}
			if given.resolved.Cluster.PullSecret.Reveal() != answers.OKDPullSecret {
				a.console.Note("install-config.yaml holds your pull secret.")
			}
			if !rb.State.Facts().Started() {
				a.console.Note("The disk's serial number, and the MAC unless node.mac gives it, are examples: an install chooses its own.")
			}
			return nil
		},
	}
	command.Flags().StringVar(&dir, "dir", "", "`OUT`, the folder to write to")
	return command
}

func schemaCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the JSON schema of the answers file, for editors", Args: cobra.NoArgs,
		Example: "  snowiz schema > answers.schema.json",
		RunE: func(*cobra.Command, []string) error {
			_, err := a.console.Write(answers.Schema())
			return err
		},
	}
}

func importCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "import PATH...", Short: "Turn installer or Ansible files into answers", Args: cobra.MinimumNArgs(1),
		Long: `Turn install-config.yaml and agent-config.yaml, or Ansible variable files and
inventories, into answers. A PATH may be a folder.

The answers go to standard output, with a reference in place of each secret.
What was changed, dropped or is still needed goes to standard error.`,
		Example: `  snowiz import install-config.yaml agent-config.yaml > answers.yaml
  snowiz answers.yaml    the wizard asks for the rest`,
		RunE: func(_ *cobra.Command, paths []string) error {
			files, err := interruptible(a.interrupted, func() ([]importer.File, error) { return importer.ReadFiles(paths...) })
			if err != nil {
				return err
			}
			imported, notes, err := importer.Import(files)
			if err != nil {
				return err
			}
			if _, err := a.console.Write(imported); err != nil {
				return err
			}
			for _, note := range notes {
				a.console.Note("%s", note)
			}
			return nil
		},
	}
}
