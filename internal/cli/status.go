package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"snowiz/internal/steps"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/ui"
)

func listCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "Show every cluster as it is now", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			all, err := statuses(command.Context(), a)
			switch {
			case err != nil:
				return err
			case a.console.Mode == ui.ModeJSON:
				return a.console.JSON(all)
			case len(all) == 0:
				a.console.Print("There is no cluster yet. `snowiz` installs one.")
				return nil
			}
			var rows [][]string
			for _, s := range all {
				day, _, _ := strings.Cut(s.CertificateExpiry, "T")
				rows = append(rows, []string{s.Name, s.State, s.VM, s.DNS, s.Node, s.Operators, s.Version, day})
			}
			a.console.Table([]string{"NAME", "STATE", "VM", "DNS", "NODE", "OPERATORS", "VERSION", "CERT UNTIL"}, rows)
			return nil
		},
	}
}

// listedAtOnce bounds how many clusters are read side by side. Each has its own
// time limit, which hundreds of TLS handshakes at once would use up.
const listedAtOnce = 8

// statuses reads all clusters. One that cannot be opened still gets a row.
func statuses(ctx context.Context, a *app) ([]steps.Status, error) {
	names, err := a.store.Names()
	all := make([]steps.Status, len(names))
	var wg errgroup.Group
	wg.SetLimit(listedAtOnce)
	for i, name := range names {
		wg.Go(func() error {
			rb, err := a.openNamed(steps.StatusKeys(), []string{name})
			if err == nil {
				all[i] = rb.Status(ctx)
				return ctx.Err()
			}
			const u = cluster.Unknown
			all[i] = steps.Status{
				Name: name, Domain: u, Distribution: u, State: "unreadable", VM: u, DNS: u, Node: u, Operators: u, Version: u, CertificateExpiry: u,
				Notes: []string{err.Error()},
			}
			return nil
		})
	}
	return all, cmp.Or(wg.Wait(), err)
}

func statusCommand(a *app) *cobra.Command {
	return clusterCommand(a, "status", "Show a cluster's VM, DNS, node, operators, version and certificate", func(command *cobra.Command, args []string) error {
		rb, err := a.openNamed(steps.StatusKeys(), args)
		if err != nil {
			return err
		}
		return showStatus(command.Context(), a, rb)
	})
}

func showStatus(ctx context.Context, a *app, rb *steps.Runbook) error {
	s := rb.Status(ctx)
	if a.console.Mode == ui.ModeJSON {
		return a.console.JSON(s)
	}
	if s.VMID != 0 {
		s.VM += " (" + strconv.Itoa(s.VMID) + ")"
	}
	if s.OperatorsTotal > 0 {
		s.Operators += " healthy"
	}
	summary := ui.Summary{Title: s.Domain + ": " + s.State, Notes: s.Notes, Rows: []ui.Row{
		{Label: "VM", Value: s.VM}, {Label: "DNS", Value: s.DNS}, {Label: "Node", Value: s.Node}, {Label: "Operators", Value: s.Operators},
		{Label: "Version", Value: s.Version}, {Label: "Certificate expiry", Value: s.CertificateExpiry},
	}}
	for _, addon := range s.Addons {
		summary.Rows = append(summary.Rows, ui.Row{Label: addon.Title, Value: addon.Status})
	}
	a.console.Summary(summary)
	return nil
}
