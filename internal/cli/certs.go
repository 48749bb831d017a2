package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"snowiz/internal/engine"
	"snowiz/internal/steps"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/ui"
)

func (a *app) certsCommand() *cobra.Command {
	command := a.clusterCommand("certs", "List a cluster's certificates, or rotate them", func(_ *cobra.Command, args []string) error {
		in, err := a.peekFor("certs", args)
		if err != nil {
			return err
		}
		return a.listCerts(in)
	})
	command.AddCommand(a.rotateCommand())
	return command
}

func (a *app) listCerts(in *steps.Install) error {
	certs, err := in.Certificates().List()
	switch {
	case err != nil:
		return err
	case a.console.Mode == ui.ModeJSON:
		return a.console.JSON(certs)
	case len(certs) == 0:
		a.console.Print("%s has no certificates from snowiz. Set registry.enabled or list certificates in its answers, and run again.", in.State.Name)
		return nil
	}
	var rows [][]string
	for _, c := range certs {
		name, expires := c.Secret, "-"
		if name == "" {
			name = "CA"
		}
		if !c.Expires.IsZero() {
			expires = c.Expires.Format(time.DateOnly)
		}
		rows = append(rows, []string{name, expires, c.Status, strings.Join(c.Names, ", ")})
	}
	a.console.Table([]string{"CERTIFICATE", "EXPIRES", "STATUS", "NAMES"}, rows)
	if ca.Rotating(in.Cluster) {
		a.console.Note("A rotation is unfinished: `snowiz certs rotate %s` carries on with it.", in.State.Name)
	}
	return nil
}

func (a *app) rotateCommand() *cobra.Command {
	var replaceCA bool
	command := a.clusterCommand("rotate", "Reissue the certificates, and roll the pods that use them", func(command *cobra.Command, args []string) error {
		return a.rotate(command.Context(), args, replaceCA)
	})
	command.Flags().BoolVar(&replaceCA, "ca", false, "replace the CA too; both are trusted until every pod serves the new one")
	return command
}

func (a *app) rotate(ctx context.Context, args []string, replaceCA bool) error {
	return a.lockedFor("certs rotate", args, func(in *steps.Install, given input) error {
		if err := given.require(func(key string) bool { return strings.HasPrefix(key, "pki.") || key == "host.sshConfig" }); err != nil {
			return err
		}
		in.State.Hold()
		// Once a rotation is on record, the steps report only that it is unfinished.
		plan, err := engine.Plan(ctx, in.RotationSteps())
		if err != nil {
			return err
		}
		if err := steps.Conflicts(plan); err != nil {
			return err
		}
		resumed, err := in.BeginRotation(ctx, replaceCA)
		if err == nil {
			err = in.State.Commit()
		}
		if err != nil {
			return err
		}
		if resumed {
			a.console.Note("Carrying on with the rotation that was interrupted.")
		}
		if err := a.run(ctx, in, in.RotationSteps()); err != nil {
			return err
		}
		a.console.Summary(ui.Summary{Title: "The certificates are rotated", Rows: []ui.Row{ui.Row(ca.SummaryRow(in.Cluster))}})
		return nil
	})
}
