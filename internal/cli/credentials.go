package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"snowiz/internal/steps"
	"snowiz/internal/steps/addon/kubecontext"
	"snowiz/internal/steps/addon/login"
	"snowiz/internal/steps/addon/registry"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/ui"
)

// credentials is the JSON of the command of that name, and a public contract.
type credentials struct {
	API        string `json:"api"`
	Console    string `json:"console,omitempty"`
	User       string `json:"user,omitempty"`
	Password   string `json:"password,omitempty"`
	Kubeconfig string `json:"kubeconfig"`

	Users    []login.Account  `json:"users,omitempty"`
	Registry *registry.Access `json:"registry,omitempty"`
}

func credentialsCommand(a *app) *cobra.Command {
	command := clusterCommand(a, "credentials", "Show the console's address and the passwords", func(_ *cobra.Command, args []string) error {
		rb, err := a.openNamed(steps.CredentialKeys(), args)
		if err != nil {
			return err
		}
		kubeconfig, err := rb.KubeconfigPath()
		if err != nil {
			return err
		}
		console, err := rb.Console()
		if err != nil {
			return err
		}
		c := credentials{API: rb.APIURL(), Console: console.URL, User: console.User, Password: console.Password, Kubeconfig: kubeconfig}
		if c.Registry, err = rb.RegistryAccess(); err != nil {
			return err
		}
		if c.Users, err = rb.Accounts(); err != nil {
			return err
		}
		rows := [][2]string{{"Console", c.Console}, {"User", c.User}, {"Password", c.Password}}
		for _, u := range c.Users {
			rows = append(rows, [2]string{"User " + u.Name, cmp.Or(u.Password, "the password is the one in your answers")})
			if c.User == "" && u.Admin { // it stands in for kubeadmin
				c.User, c.Password = u.Name, u.Password
			}
		}
		if a.console.Mode == ui.ModeJSON {
			return a.console.Unredacted().JSON(c)
		}
		summary := ui.Summary{Title: rb.Answers.Cluster.Domain()}
		rows = append(rows, [2]string{"API", c.API}, [2]string{"Kubeconfig", c.Kubeconfig})
		if r := c.Registry; r != nil {
			rows = append(rows, [][2]string{{"Registry", r.Host}, {"Its user", r.User}, {"Its password", r.Password}, {"Its login", r.Login}, {"CA file", r.CA}}...)
		}
		for _, row := range rows {
			if row[1] != "" {
				summary.Rows = append(summary.Rows, ui.Row{Label: row[0], Value: row[1]})
			}
		}
		// Another workstation may have rebuilt the cluster, which this command cannot see.
		if seal := rb.State.Facts().Seal; seal.Build != "" {
			summary.Rows = append(summary.Rows, ui.Row{Label: "Build", Value: seal.Build + ", of " + cluster.LocalTime(seal.Time)})
		}
		a.console.Unredacted().Summary(summary)
		return nil
	})
	command.Example = "  snowiz credentials sno\n  snowiz credentials sno -o json"
	return command
}

func kubeconfigCommand(a *app) *cobra.Command {
	var merge bool
	command := clusterCommand(a, "kubeconfig", "Print a cluster's kubeconfig, or add it to your own", func(command *cobra.Command, args []string) error {
		if merge {
			return a.withLock("kubeconfig --merge", steps.MergeKeys(), args, func(rb *steps.Runbook, _ input) error { return mergeKubeconfig(command.Context(), a, rb) })
		}
		rb, err := a.openNamed(steps.CredentialKeys(), args)
		if err != nil {
			return err
		}
		config, err := rb.AdminKubeconfig()
		if err == nil {
			_, err = a.console.Write(config)
		}
		return err
	})
	command.Example = "  snowiz kubeconfig sno > sno.kubeconfig\n  snowiz kubeconfig sno --merge"
	command.Flags().BoolVar(&merge, "merge", false, "add it to $KUBECONFIG or ~/.kube/config, keeping a backup of that file")
	return command
}

func mergeKubeconfig(ctx context.Context, a *app, rb *steps.Runbook) error {
	path, err := filepath.Abs(a.ownKubeconfig())
	if err != nil {
		return err
	}
	if edited := kubecontext.Edited(rb.Cluster, path); edited != "" {
		if err := a.confirm(ctx, "Replace the context "+edited+", which was edited?", []string{"replace its cluster and user in " + path + ", and keep a copy of that file"}); err != nil {
			return err
		}
	}
	name, backup, err := kubecontext.Merge(rb.Cluster, path)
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
	if err := rb.Backups.Renew(ctx); err != nil {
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
