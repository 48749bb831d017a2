package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"snowiz/internal/proc"
	"snowiz/internal/remote"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/ui"
)

func sshCommand(a *app) *cobra.Command {
	var node string
	command := clusterCommand(a, "ssh", "Open a shell on a node, or run a command there", func(command *cobra.Command, args []string) error {
		own, remoteCommand := splitAtDash(command, args)
		rb, err := a.openNamed(steps.ShellKeys(), own)
		if err != nil {
			return err
		}
		defer rb.Close()
		sshArgs, err := rb.Shell(node)
		if err != nil {
			return err
		}
		return runSSH(command.Context(), a, append(sshArgs, remoteCommand...))
	})
	command.Use = "ssh [NAME] [--node NODE] [-- COMMAND]"
	command.Args = func(command *cobra.Command, args []string) error {
		if own, _ := splitAtDash(command, args); len(own) > 1 {
			return errors.New("put -- before the command to run")
		}
		return nil
	}
	command.Example = `  snowiz ssh sno
  snowiz ssh sno --node worker1 -- sudo journalctl -u kubelet`
	command.Flags().StringVar(&node, "node", "", "the `NODE` to reach (default: the first)")
	_ = command.RegisterFlagCompletionFunc("node", func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		return a.completeFromFacts(args, func(facts state.Facts) []string {
			first, _, _ := strings.Cut(facts.Domain, ".")
			return append(nodeNames(facts), first)
		}), cobra.ShellCompDirectiveNoFileComp
	})
	return command
}

func splitAtDash(command *cobra.Command, args []string) (own, rest []string) {
	if at := command.ArgsLenAtDash(); at >= 0 {
		return args[:at], args[at:]
	}
	return args, nil
}

func nodeNames(facts state.Facts) (names []string) {
	for _, node := range facts.Nodes {
		names = append(names, node.Name)
	}
	return names
}

// childExit is the status of a program that has had the terminal, and has said what went wrong. snowiz exits with it.
type childExit int

func (e childExit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func runSSH(ctx context.Context, a *app, args []string) error {
	if a.lab != nil {
		words := []string{"ssh"}
		for _, word := range args {
			words = append(words, remote.QuoteIfNeeded(word))
		}
		a.console.Print("The demo's nodes have no shell. For a real cluster, snowiz would run:\n%s", strings.Join(words, " "))
		return nil
	}
	err := a.world.Run(ctx, proc.Command{Path: "ssh", Args: args, Stdin: a.console.In, Stdout: a.console.Out, Stderr: a.console.Err, Interactive: true})
	if code := proc.ExitCode(err); code > 0 {
		return childExit(code)
	}
	return err
}

// environment is the JSON of `snowiz env`, and a public contract.
type environment struct {
	Kubeconfig string `json:"kubeconfig"`
	Client     string `json:"client,omitempty"` // the path of oc
}

func envCommand(a *app) *cobra.Command {
	command := clusterCommand(a, "env", "Print the shell settings that point oc and kubectl at a cluster", func(command *cobra.Command, args []string) error {
		rb, err := a.openNamed(steps.ClientKeys(), args)
		if err != nil {
			return err
		}
		if _, err := rb.Credential(state.Kubeconfig); err != nil {
			return err
		}
		var env environment
		if env.Kubeconfig, err = rb.KubeconfigPath(); err != nil {
			return err
		}
		if env.Client, err = rb.Client(command.Context()); err != nil {
			if command.Context().Err() != nil {
				return err
			}
			a.console.Note("The cluster's oc could not be downloaded, so PATH stays as it is: %v", err)
			env.Client = ""
		}
		if a.console.Mode == ui.ModeJSON {
			return a.console.JSON(env)
		}
		script := "export KUBECONFIG=" + remote.QuoteIfNeeded(env.Kubeconfig) + "\n"
		if filepath.IsAbs(env.Client) {
			script += "export PATH=" + remote.QuoteIfNeeded(filepath.Dir(env.Client)) + `:"$PATH"` + "\n"
		}
		_, err = a.console.Write([]byte(script))
		return err
	})
	command.Long = command.Short + ".\nFor OpenShift and OKD, PATH gains the oc of the cluster's version, which is downloaded if need be."
	command.Example = `  eval "$(snowiz env sno)"`
	return command
}
