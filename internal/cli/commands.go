package cli

import (
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"snowiz/internal/engine"
	"snowiz/internal/lab"
	"snowiz/internal/ui"
)

const (
	groupAnswers = "answers"
	groupCluster = "cluster"
)

// Commands returns the command tree, for generating manuals.
func Commands(version string) *cobra.Command { return rootCommand(newApp(version)) }

func rootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "snowiz [FILE]",
		Short: "Install an OpenShift, OKD or Kubernetes cluster on Proxmox, and look after it",
		Long: `snowiz takes you from an empty Proxmox host to a working cluster.
With no arguments it opens the wizard, or the home screen of a cluster that you have.
FILE is an answers file for the wizard to start from.
After any interruption, run the same command again: it carries on where it stopped.`,
		Example: `  snowiz --demo               try it against a simulated lab
  snowiz                      the wizard, or your cluster's home screen
  snowiz apply answers.yaml   an install with no prompt`,
		Version: a.version, Args: a.rootArgs, SilenceErrors: true, SilenceUsage: true, SuggestionsMinimumDistance: 2,
		PersistentPreRunE: a.setUp,
		RunE: func(command *cobra.Command, args []string) error {
			if a.nonInteractive {
				return installFile(command.Context(), a, args)
			}
			return runWizard(command.Context(), a, args)
		},
	}
	root.SetVersionTemplate("snowiz {{.Version}}\n")
	globalFlags(a, root)
	runFlags(a, root)
	root.AddGroup(&cobra.Group{ID: groupAnswers, Title: "Answers files:"}, &cobra.Group{ID: groupCluster, Title: "Clusters:"})
	addGroup(root, groupAnswers, applyCommand(a), validateCommand(a), renderCommand(a), planCommand(a), importCommand(a), exportCommand(a), schemaCommand(a))
	root.AddCommand(versionCommand(a))
	addGroup(root, groupCluster, listCommand(a), statusCommand(a), logsCommand(a), credentialsCommand(a), kubeconfigCommand(a), envCommand(a), sshCommand(a), certsCommand(a), dnsCommand(a),
		stopCommand(a), startCommand(a), snapshotCommand(a), upgradeCommand(a), rebuildCommand(a), destroyCommand(a), restoreCommand(a))
	return root
}

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version of snowiz", Args: cobra.NoArgs, Example: "  snowiz version",
		RunE: func(*cobra.Command, []string) error {
			if a.console.Mode == ui.ModeJSON {
				return a.console.JSON(map[string]string{"version": a.version, "platform": runtime.GOOS + "/" + runtime.GOARCH})
			}
			a.console.Print("snowiz %s", a.version)
			return nil
		},
	}
}

func addGroup(root *cobra.Command, group string, commands ...*cobra.Command) {
	for _, c := range commands {
		c.GroupID = group
		root.AddCommand(c)
	}
}

// rootArgs tells a mistyped command from an answers file.
func (a *app) rootArgs(root *cobra.Command, args []string) error {
	if len(args) > 0 && !a.nonInteractive {
		if info, err := os.Stat(args[0]); err != nil || info.IsDir() { // reading would use up a pipe
			problem := engine.Invalid("%q is neither a command nor a file that can be read", args[0])
			if near := root.SuggestionsFor(args[0]); len(near) > 0 {
				problem = engine.Invalid("%w; did you mean `snowiz %s`?", problem, near[0])
			}
			return problem
		}
	}
	return cobra.MaximumNArgs(1)(root, args)
}

func globalFlags(a *app, root *cobra.Command) {
	f := root.PersistentFlags()
	f.StringVarP(&a.output, "output", "o", "", "`FORM` of the output: tui, plain, json or yaml (default: tui on a terminal)")
	f.StringVar(&a.stateDir, "state-dir", "", "`DIR` that holds the clusters' state (default: ~/.local/state/snowiz)")
	f.BoolVarP(&a.yes, "yes", "y", false, "confirm changes that would be asked about")
	f.BoolVar(&a.nonInteractive, "non-interactive", false, "never prompt; install what FILE describes")
	f.DurationVar(&a.stallTimeout, "stall-timeout", 0, "give up after this long with no progress (default: install.stallTimeout, 30m)")
	f.StringVar(&a.demo, "demo", "", "use a simulated lab, kept in DIR if given; nothing real is touched")
	f.Lookup("demo").NoOptDefVal = defaultDemo
	f.DurationVar(&a.demoTime, "demo-time", 30*time.Second, "length of the simulated install")
	f.StringVar(&a.demoFault, "demo-fault", "", "`NAME` of a failure for the lab to play")
	var faults []string
	for _, fault := range lab.Faults() {
		faults = append(faults, fault.Name+"\t"+fault.Summary)
	}
	_ = root.RegisterFlagCompletionFunc("demo-fault", cobra.FixedCompletions(faults, cobra.ShellCompDirectiveNoFileComp))
	_ = root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"tui", "plain", "json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
}

// runFlags belong to the commands that run or plan an install.
func runFlags(a *app, command *cobra.Command) *cobra.Command {
	f := command.Flags()
	f.StringSliceVar(&a.only, "only", nil, "run only these `STEPS` or groups")
	f.StringSliceVar(&a.skip, "skip", nil, "leave out these `STEPS` or groups")
	f.StringSliceVar(&a.skipChecks, "skip-check", nil, "leave out the check with this `NAME`")
	f.IntVar(&a.parallel, "parallel", 0, "run at most `N` steps at once (default: no limit)")
	return command
}
