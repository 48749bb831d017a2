package openshift

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Stage is how far an install has come. Lines may be skipped or repeated, so
// it only ever rises.
type Stage int

// The stages, in order.
const (
	Booting Stage = iota
	Validating
	Preparing
	Bootstrapping
	WritingDisk
	Rebooting
	Initializing
	Complete
)

// Progress is what the installer's output has told so far. The zero value is
// an install of which nothing is known.
type Progress struct {
	Stage       Stage
	DiskPercent int
	Applied     int // the most manifests that the cluster has reported done
	Failing     []Validation

	// FailedPreparations counts how often the agent has had to begin preparing again.
	FailedPreparations int

	SlowDisk    string // the line that said so
	HostError   string // the node's own report of a failed install
	BootedAgain bool   // the agent came back after it had written the disk
	// Unregistered means that the agent answers and has no cluster, as when it
	// has refused the configuration.
	Unregistered bool
}

// milestones map a phrase to the stage that it proves.
var milestones = []struct {
	phrase string
	stage  Stage
}{
	{"Install complete!", Complete},
	{"ootstrap is complete", Initializing},
	{"Bootstrap configMap status is complete", Initializing},
	{"for the cluster to initialize", Initializing},
	{"Writing image to disk: 100%", Rebooting},
	{"stage Rebooting", Rebooting},
	{"Writing image to disk", WritingDisk},
	{"Cluster installation in progress", Bootstrapping},
	{"reached installation stage", Bootstrapping},
	{"Preparing cluster for installation", Preparing},
	{"Cluster is ready for install", Preparing},
	{"Host is ready to be installed", Preparing},
	{"Cluster is not ready for install", Validating},
	{" validation: ", Validating},
}

var (
	diskPercent = regexp.MustCompile(`Writing image to disk: (\d{1,3})%`)
	applied     = regexp.MustCompile(`Working towards \S+ (\d{1,9}) of \d+ done`)
)

// Read updates the progress from one line of output.
func (p *Progress) Read(line Line, now time.Time) {
	text := line.Text
	for _, m := range milestones {
		if strings.Contains(text, m.phrase) {
			p.reach(m.stage, text)
			break
		}
	}
	p.DiskPercent = max(p.DiskPercent, min(100, capturedNumber(diskPercent, text)))
	p.Applied = max(p.Applied, capturedNumber(applied, text))
	switch {
	case strings.Contains(text, "is slower than the supported speed"):
		p.SlowDisk = text
	case strings.Contains(text, "v2GetClusterNotFound"):
		p.BootedAgain = true
	case strings.Contains(text, "no clusterID known"):
		p.Unregistered = p.Stage == Booting
	case strings.Contains(text, "Cluster has hosts in error"), strings.Contains(text, "has stopped installing"):
		p.HostError = text
	case strings.Contains(text, "failed to prepare cluster installation"), strings.Contains(text, "failed to progress after all hosts available"):
		p.FailedPreparations++
	}
	if subject, verdict, ok := strings.Cut(text, " validation: "); ok {
		_, host, _ := strings.Cut(subject, "Host ")
		p.validate(host, line.Level == "warning", verdict, now)
	}
}

func (p *Progress) reach(stage Stage, text string) {
	if p.Stage == Rebooting && strings.Contains(text, "Cluster is not ready for install") {
		p.BootedAgain = true
	}
	// A host that is ready passes every validation, also when it is ready for the second time.
	if stage == Preparing || stage > max(p.Stage, Validating) {
		p.Failing = nil
	}
	if stage <= p.Stage {
		return
	}
	p.Stage, p.Unregistered, p.HostError = stage, false, ""
	if stage > Preparing {
		p.FailedPreparations = 0
	}
	if stage >= Initializing {
		p.BootedAgain = false
	}
}

func capturedNumber(pattern *regexp.Regexp, text string) int {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(match[1])
	return n
}
