package steps

import (
	"context"
	"net/netip"
	"path"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/backup"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
	"snowiz/internal/steps/backups"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/wire"
)

// These names have moved to other packages. Each goes when its last user has moved too.

type (
	World  = cluster.World
	Pace   = cluster.Pace
	Row    = cluster.Row
	faults = cluster.Faults
)

const (
	Unknown          = cluster.Unknown
	credentialsCheck = cluster.CredentialsCheck
)

var (
	RealPace, FreeSpace, RestoreCommand, Whole = cluster.RealPace, cluster.FreeSpace, cluster.RestoreCommand, cluster.Whole
	some, when, judge, isRefusal, asConflict   = cluster.ShortList, cluster.LocalTime, cluster.OutcomeOf, cluster.IsRefusal, cluster.AsConflict
	wellFormed, usable, newBuildID             = cluster.WellFormed, cluster.Usable, cluster.NewBuildID
)

func (in *Install) address() netip.Addr                 { return in.FirstNode().Address }
func (in *Install) stallTimeout() time.Duration         { return in.StallTimeout() }
func (in *Install) trust(e answers.Endpoint) wire.Trust { return in.Trust(e) }
func (in *Install) kube() (*kube.Client, error)         { return in.Kube() }
func (in *Install) restoreCommand() string              { return in.RestoreCommand() }
func (in *Install) restoreSource() string               { return cluster.RestoreSource(in.Answers.Backup) }
func (in *Install) backupPlace() backup.Location {
	return cluster.BackupPlace(in.Answers.Backup, in.Run)
}
func (in *Install) unfinished() error                            { return in.RequireInstalled() }
func (in *Install) hasBuildFile(name string) bool                { return in.HasBuildFile(name) }
func (in *Install) refuseDamaged(file string, data []byte) error { return in.RefuseDamaged(file, data) }
func (in *Install) probe(ctx context.Context, port uint16) wire.Presence {
	return in.Probe(ctx, in.address(), port)
}
func (in *Install) observeCluster(todo string, observe func(context.Context, *kube.Client) (engine.Finding, error)) func(context.Context) (engine.Finding, error) {
	return in.ObserveAPI(todo, observe)
}
func (s sighting) waitingFor() ([]string, []kube.Operator) {
	return cluster.UnhealthyOperators(s.operators)
}

func (in *Install) machine() *machine.VM {
	a := in.Answers
	boot := machine.Boot{Format: machine.FormatQCOW2, Size: cloudImageSize, CloudInit: &machine.CloudInit{User: a.Kubernetes.User, SSHKeys: a.Cluster.SSHKeys}}
	if path.Ext(a.Kubernetes.CloudImageURL) == ".raw" {
		boot.Format = machine.FormatRaw
	}
	if a.IsOpenShift() {
		boot = machine.Boot{Format: machine.FormatISO, Size: 1400 << 20, WipesAllDisks: true, CPULevel: 2, OlderCPUHint: "OpenShift 4 and OKD 4.19 need only x86-64-v2"}
		if a.Image.Minimal {
			boot.Size = 200 << 20
		}
		if v := openshift.Version(a.Cluster.Version); v.AtLeast(5, 0) || a.Cluster.Distribution == answers.OKD && v.AtLeast(4, 20) {
			boot.CPULevel = 3
		}
		if a.Cluster.Distribution == answers.OKD {
			boot.FailsSecureBoot = "OKD"
		}
	}
	return machine.NewVM(in.Cluster, in.FirstNode(), boot)
}

func listed(step engine.Step, group string, needs ...string) engine.Step {
	step.Groups, step.Needs = []string{group}, needs
	return step
}

func (in *Install) vm() engine.Step {
	return listed(machine.Step(in.machine()), groupProxmox, Preflight)
}
func (in *Install) cloudVM() engine.Step {
	return listed(machine.Step(in.machine()), groupProxmox, CloudImage)
}
func (in *Install) upload() engine.Step {
	return listed(machine.UploadISOStep(in.machine(), in.isoPath), groupSNO, Image)
}
func (in *Install) attach() engine.Step {
	return listed(machine.AttachStep(in.machine()), groupSNO, VM, Upload)
}
func (in *Install) boot() engine.Step {
	return listed(machine.BootStep(in.machine()), groupSNO, Backup)
}

// buildOnMachine compares the sealed build with the one that the VM or host has.
func (in *Install) buildOnMachine(ctx context.Context) cluster.MachineBuild {
	facts := in.State.Facts()
	if !facts.Sealed() {
		return cluster.UnknownBuild
	}
	if !in.Answers.UsesProxmox() {
		switch report, err := in.inspect(ctx); {
		case err != nil, report.Owner.Install != facts.InstallID, report.Owner.Build == facts.Replacing.Build:
			return cluster.UnknownBuild
		case report.Owner.Build == facts.Seal.Build:
			return cluster.ThisBuild
		}
		return cluster.AnotherBuild
	}
	return in.machine().Build(ctx)
}

// Backups returns the cluster's backup.
func (in *Install) Backups() *backups.Backups {
	files := backups.BuildFiles{Required: []string{state.Kubeconfig, state.Password, openshift.StateFile}}
	if !in.Answers.IsOpenShift() {
		files = backups.BuildFiles{Required: []string{state.BootstrapToken}, OnceInstalled: []string{state.Kubeconfig}, Recopied: []string{state.Kubeconfig}}
		if in.Answers.UsesProxmox() {
			files.Required = append(files.Required, state.SSHKey)
		}
	}
	return backups.New(in.Cluster, files, in.buildOnMachine)
}

// RefuseOutdated is the backup's.
func (in *Install) RefuseOutdated(ctx context.Context) error { return in.Backups().RefuseOutdated(ctx) }

func (in *Install) backup() engine.Step { return listed(in.Backups().Step(), groupSNO, Seal) }

func (in *Install) finalBackup(after []engine.Step) engine.Step {
	step := listed(in.Backups().FinalStep(), groupSNO, Backup)
	for _, s := range after {
		step.After = append(step.After, s.ID)
	}
	return step
}
