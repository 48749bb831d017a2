package steps

import (
	"maps"
	"slices"

	"snowiz/internal/state"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/cluster"
)

// Summary says how to use the finished cluster. It holds no secret.
func (rb *Runbook) Summary() (rows []cluster.Row, notes []string) {
	usage := rb.distro.Usage()
	rows, notes = append([]cluster.Row{{Label: "API", Value: rb.APIURL()}}, usage.Login...), usage.Notes
	if path, err := rb.KubeconfigPath(); err == nil {
		rows = append(rows, cluster.Row{Label: "Kubeconfig", Value: path})
	}
	rows = slices.Concat(rows, usage.Access, []cluster.Row{{Label: "Answers", Value: rb.State.Path(state.AnswersFile)}}, addonSummary(rb))
	if rb.Answers.Backup.Dir != "" {
		rows = append(rows, cluster.Row{Label: "Backup", Value: rb.Backups.BuildLocation().String()})
	} else {
		notes = append(notes, "There is no backup: the cluster's credentials are only on this machine. Set backup.dir and run again to make one.")
	}
	if end := rb.distro.FirstCertificatesExpire(); !end.IsZero() {
		notes = append(notes, "Keep the cluster on until "+keepOnUntil(end)+", so that its first certificates rotate.")
	}
	return rows, append(notes, "`snowiz kubeconfig "+rb.State.Name+" --merge` adds the cluster to your own kubeconfig.")
}

// Fields returns the facts of the summary for programs. Their names are a public contract.
func (rb *Runbook) Fields() map[string]string {
	console, _ := rb.Console()
	kubeconfig, _ := rb.KubeconfigPath()
	fields := map[string]string{
		"name": rb.State.Name, "domain": rb.Answers.Cluster.Domain(), "distribution": string(rb.Answers.Cluster.Distribution), "version": rb.PinnedVersion(),
		"api": rb.APIURL(), "console": console.URL, "kubeconfig": kubeconfig, "answers": rb.State.Path(state.AnswersFile),
	}
	if rb.Answers.Backup.Dir != "" {
		fields["backup"] = rb.Backups.BuildLocation().String()
	}
	if access, _ := rb.RegistryAccess(); access != nil {
		fields["registry"] = access.Host
	}
	maps.DeleteFunc(fields, func(_, value string) bool { return value == "" })
	return fields
}

// addonSummary says how to use the add-ons. It holds no secret.
func addonSummary(rb *Runbook) (rows []cluster.Row) {
	if access, _ := rb.RegistryAccess(); access != nil {
		rows = []cluster.Row{{Label: "Registry", Value: access.Host}, {Label: "Registry login", Value: access.Login}}
	}
	if rb.Certificates().NeedsCA() && rb.State.Has(state.CAFile) {
		rows = append(rows, ca.SummaryRow(rb.Cluster))
	}
	for _, a := range addons(rb) {
		rows = append(rows, a.Summary...)
	}
	return rows
}

// Console returns the cluster's web console with its password, or zero if it has none.
func (rb *Runbook) Console() (cluster.Console, error) { return rb.distro.Console() }
