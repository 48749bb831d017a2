package cli

import (
	"github.com/spf13/cobra"

	"snowiz/internal/answers/importer"
)

func (a *app) importCommand() *cobra.Command {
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
