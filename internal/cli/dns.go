package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"snowiz/internal/answers"
	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/ui"
)

func dnsCommand(a *app) *cobra.Command {
	var file, format string
	command := clusterCommand(a, "dns", "Show the DNS records that a cluster needs, and which are there", func(command *cobra.Command, args []string) error {
		switch {
		case format != "" && !slices.Contains(dns.Formats(), format):
			return engine.Invalid("there is no format %q", format).WithHint("choose from %s", strings.Join(dns.Formats(), ", "))
		case format != "" && a.console.Mode == ui.ModeJSON:
			return engine.Invalid("--format prints text to paste, and --output json does not").WithHint("give one of them")
		case file != "" && len(args) > 0:
			return engine.Invalid("both a cluster and --answers are given").WithHint("give one of them")
		}
		rb, err := openForDNS(a, file, args)
		if err != nil {
			return err
		}
		if format != "" {
			return pasteRecords(a, rb, format)
		}
		return showRecords(command.Context(), a, rb)
	})
	command.Example = `  snowiz dns sno
  snowiz dns --answers answers.yaml                     before the install
  snowiz dns --answers answers.yaml --format dnsmasq    ready to paste`
	command.Flags().StringVar(&file, "answers", "", "take the cluster from this answers `FILE`")
	command.Flags().StringVar(&format, "format", "", "print the records to paste, in this `FORM`: "+strings.Join(dns.Formats(), ", "))
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(dns.Formats(), cobra.ShellCompDirectiveNoFileComp))
	return command
}

func openForDNS(a *app, file string, args []string) (*steps.Runbook, error) {
	if file == "" {
		if names, err := a.store.Names(); err == nil && len(names) == 0 {
			return nil, engine.Failed("there is no cluster in %s", a.store.Root).WithHint("before an install, add --answers FILE")
		}
		return a.openNamed(steps.DNSKeys(), args)
	}
	sources := a.sources
	sources.Needs = steps.DNSKeys()
	given, err := interruptible(a.interrupted, func() (input, error) { return a.accept(answers.Load(file, sources)) })
	if err != nil {
		return nil, err
	}
	return a.openReadOnly(given)
}

func pasteRecords(a *app, rb *steps.Runbook, format string) error {
	local, public, err := rb.DNS().Wanted()
	if err != nil {
		return err
	}
	text := dns.Paste(format, local)
	if format == "zone" && len(public) > 0 {
		text += "; In the public zone, in place of those:\n"
		for _, record := range public {
			text += "; " + record.String() + "\n"
		}
	}
	_, err = a.console.Write([]byte(text))
	return err
}

func showRecords(ctx context.Context, a *app, rb *steps.Runbook) error {
	entries, err := rb.DNS().Entries(ctx)
	if err != nil {
		return err
	}
	if a.console.Mode == ui.ModeJSON {
		return a.console.JSON(entries)
	}
	var rows [][]string
	var notes []string
	for _, e := range entries {
		where := map[state.DNSScope]string{state.LocalDNS: "LAN", state.PublicDNS: "internet"}[e.Scope]
		if rows = append(rows, []string{e.Name, e.Type, e.Value, where, e.Status}); e.Detail != "" && !slices.Contains(notes, e.Detail) {
			notes = append(notes, e.Detail)
		}
	}
	a.console.Table([]string{"NAME", "TYPE", "VALUE", "WHERE", "STATUS"}, rows)
	for _, note := range notes {
		a.console.Note("%s", note)
	}
	return nil
}
