package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/steps/addon/kubecontext"
	"snowiz/internal/steps/addon/registry"
	"snowiz/internal/ui"
)

// credentials is the JSON of the command of that name, and a public contract.
type credentials struct {
	API        string `json:"api"`
	Console    string `json:"console,omitempty"`
	User       string `json:"user,omitempty"`
	Password   string `json:"password,omitempty"`
	Kubeconfig string `json:"kubeconfig"`

	Registry *registry.Access `json:"registry,omitempty"`
}

func (a *app) credentialsCommand() *cobra.Command {
	return a.clusterCommand("credentials", "Show the console's address and the password", func(_ *cobra.Command, args []string) error {
		in, err := a.peekFor("credentials", args)
		if err != nil {
			return err
		}
		kubeconfig, err := in.CredentialFile(state.Kubeconfig)
		if err != nil {
			return err
		}
		c := credentials{API: in.APIURL(), Kubeconfig: in.State.Path(kubeconfig)}
		if in.Answers.IsOpenShift() {
			password, err := in.Credential(state.Password)
			if err != nil {
				return err
			}
			c.Console, c.User, c.Password = in.ConsoleURL(), "kubeadmin", string(password)
		}
		if c.Registry, err = in.RegistryAccess(); err != nil {
			return err
		}
		if a.console.Mode == ui.ModeJSON {
			return a.console.Unredacted().JSON(c)
		}
		summary := ui.Summary{Title: in.Answers.Cluster.Domain()}
		rows := [][2]string{{"Console", c.Console}, {"User", c.User}, {"Password", c.Password}, {"API", c.API}, {"Kubeconfig", c.Kubeconfig}}
		if r := c.Registry; r != nil {
			rows = append(rows, [][2]string{{"Registry", r.Host}, {"Its user", r.User}, {"Its password", r.Password}, {"Its login", r.Login}, {"CA file", r.CA}}...)
		}
		for _, row := range rows {
			if row[1] != "" {
				summary.Rows = append(summary.Rows, ui.Row{Label: row[0], Value: row[1]})
			}
		}
		a.console.Unredacted().Summary(summary)
		return nil
	})
}

func (a *app) kubeconfigCommand() *cobra.Command {
	var merge bool
	command := a.clusterCommand("kubeconfig", "Print a cluster's kubeconfig, or add it to your own", func(command *cobra.Command, args []string) error {
		if merge {
			return a.lockedFor("kubeconfig --merge", args, func(in *steps.Install, _ input) error { return a.merge(command.Context(), in) })
		}
		in, err := a.peekFor("kubeconfig", args)
		if err != nil {
			return err
		}
		config, err := in.AdminKubeconfig()
		if err == nil {
			_, err = a.console.Write(config)
		}
		return err
	})
	command.Flags().BoolVar(&merge, "merge", false, "add it to $KUBECONFIG or ~/.kube/config, keeping a backup of that file")
	return command
}

func (a *app) merge(ctx context.Context, in *steps.Install) error {
	path, err := filepath.Abs(a.ownKubeconfig())
	if err != nil {
		return err
	}
	if edited := kubecontext.Edited(in.Cluster, path); edited != "" {
		if err := a.confirm(ctx, "Replace the context "+edited+", which was edited?", []string{"replace its cluster and user in " + path + ", and keep a copy of that file"}); err != nil {
			return err
		}
	}
	name, backup, err := kubecontext.Merge(in.Cluster, path)
	if err != nil {
		return err
	}
	summary := ui.Summary{
		Title: "The cluster is in your kubeconfig", Rows: []ui.Row{{Label: "Context", Value: name}, {Label: "File", Value: path}},
		Notes: []string{"Switch to it with `kubectl config use-context " + name + "`."},
	}
	if a.lab != nil {
		summary.Title, summary.Notes = "The cluster is in the lab's kubeconfig", []string{"The demo leaves your own kubeconfig alone."}
	}
	if backup != "" {
		summary.Rows = append(summary.Rows, ui.Row{Label: "Old file", Value: backup})
	}
	// A restored state must know of the context, or destroy would leave it.
	if err := in.Backups().Renew(ctx); err != nil {
		summary.Notes = append(summary.Notes, "The backup will not know of this context until the next run: "+err.Error())
	}
	a.console.Summary(summary)
	return nil
}

// ownKubeconfig returns the file to which kubectl would add: the first of
// $KUBECONFIG that exists, else its last. The demo passes over those outside its folder.
func (a *app) ownKubeconfig() string {
	path := filepath.Join(a.sources.Home, ".kube", "config")
	for _, listed := range filepath.SplitList(os.Getenv("KUBECONFIG")) {
		if listed == "" || a.lab != nil && !a.inLab(listed) {
			continue
		}
		path = listed
		if _, err := os.Stat(listed); err == nil {
			break
		}
	}
	return path
}
