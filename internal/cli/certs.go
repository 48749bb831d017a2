package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"snowiz/internal/steps"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/ui"
)

func certsCommand(a *app) *cobra.Command {
	command := clusterCommand(a, "certs", "List, renew or rotate a cluster's certificates", func(_ *cobra.Command, args []string) error {
		rb, err := a.openNamed(steps.CertificateKeys(), args)
		if err != nil {
			return err
		}
		return listCerts(a, rb)
	})
	command.Example = "  snowiz certs sno"
	command.AddCommand(rotateCommand(a), renewCommand(a), caCommand(a))
	return command
}

func listCerts(a *app, rb *steps.Runbook) error {
	certs, err := rb.ListCertificates()
	switch {
	case err != nil:
		return err
	case a.console.Mode == ui.ModeJSON:
		return a.console.JSON(certs)
	case len(certs) == 0:
		a.console.Print("%s has no certificates from snowiz. Set tls.issuer or registry.enabled, or list certificates, in its answers, and run again.", rb.State.Name)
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
	if ca.Rotating(rb.Cluster) {
		a.console.Note("A rotation is unfinished: `snowiz certs rotate %s` carries on with it.", rb.State.Name)
	}
	return nil
}

func rotateCommand(a *app) *cobra.Command {
	var replaceCA bool
	command := clusterCommand(a, "rotate", "Reissue the certificates, and roll the pods that use them", func(command *cobra.Command, args []string) error {
		return rotate(command.Context(), a, args, replaceCA)
	})
	command.Example = "  snowiz certs rotate sno\n  snowiz certs rotate sno --ca"
	command.Flags().BoolVar(&replaceCA, "ca", false, "replace the CA too; both are trusted until every pod serves the new one")
	return command
}

func rotate(ctx context.Context, a *app, args []string, replaceCA bool) error {
	return a.withLock("certs rotate", steps.RotateKeys(), args, func(rb *steps.Runbook, given input) error {
		if replaceCA && a.canAsk() && !ca.Rotating(rb.Cluster) {
			if err := a.confirm(ctx, "Replace the CA of "+rb.Answers.Cluster.Domain()+"?", []string{"every browser and client that trusts the present CA will need the new one"}); err != nil {
				return err
			}
		}
		if err := rb.Rotate(ctx, a.request(rb, given), replaceCA); err != nil {
			return err
		}
		a.console.Summary(ui.Summary{Title: "The certificates are rotated", Rows: []ui.Row{ui.Row(ca.SummaryRow(rb.Cluster))}})
		return nil
	})
}

func renewCommand(a *app) *cobra.Command {
	command := clusterCommand(a, "renew", "Renew the certificates that are due; print nothing if none is", func(command *cobra.Command, args []string) error {
		return a.withLock("certs renew", steps.RenewKeys(), args, func(rb *steps.Runbook, given input) error {
			renewed, err := rb.Renew(command.Context(), a.request(rb, given))
			if renewed && err == nil {
				a.console.Summary(ui.Summary{Title: "The certificates are renewed"})
			}
			return err
		})
	})
	command.Example = "  snowiz certs renew sno    fit for a daily timer"
	return command
}

func caCommand(a *app) *cobra.Command {
	command := clusterCommand(a, "ca", "Print the CAs that browsers and other clients must trust, in PEM", func(_ *cobra.Command, args []string) error {
		rb, err := a.openNamed(steps.CertificateKeys(), args)
		if err != nil {
			return err
		}
		roots, err := rb.Roots()
		if err == nil {
			_, err = a.console.Write(roots.PEM())
		}
		return err
	})
	command.Example = "  snowiz certs ca sno > sno-ca.crt"
	return command
}
