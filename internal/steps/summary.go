package steps

import "snowiz/internal/state"

// ConsoleURL returns the address of OpenShift's web console.
func (in *Install) ConsoleURL() string {
	return "https://console-openshift-console.apps." + in.Answers.Cluster.Domain()
}

// Summary says how to use the finished cluster. It holds no secret.
func (in *Install) Summary() (rows []Row, notes []string) {
	name := in.State.Name
	rows = []Row{{"API", in.APIURL()}}
	if in.Answers.IsOpenShift() {
		rows = append(rows, Row{"Console", in.ConsoleURL()}, Row{"Login", "kubeadmin; `snowiz credentials " + name + "` shows the password"})
	}
	if file, err := in.CredentialFile(state.Kubeconfig); err == nil {
		rows = append(rows, Row{"Kubeconfig", in.State.Path(file)})
	}
	if !in.Answers.IsOpenShift() {
		more, advice := in.kubernetesSummary()
		rows, notes = append(rows, more...), append(notes, advice...)
	}
	rows = append(rows, Row{"Answers", in.State.Path(state.AnswersFile)})
	rows = append(rows, in.addonSummary()...)
	if in.Answers.Backup.Dir != "" {
		rows = append(rows, Row{"Backup", in.Backups().BuildLocation().String()})
	} else {
		notes = append(notes, "There is no backup: the cluster's credentials are only on this machine. Set backup.dir and run again to make one.")
	}
	if end := in.firstExpiry(); !end.IsZero() {
		notes = append(notes, "Keep the node on until "+keepOnUntil(end)+", so that its first certificates rotate.")
	}
	return rows, append(notes, "`snowiz kubeconfig "+name+" --merge` adds the cluster to your own kubeconfig.")
}
