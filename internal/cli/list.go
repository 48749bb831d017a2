package cli

import (
	"cmp"
	"context"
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
		Example: "  snowiz list\n  snowiz list -o json",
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
			rb, err := a.openSaved(name, steps.StatusKeys())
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
