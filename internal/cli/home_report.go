package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/ui/home"
	"snowiz/internal/ui/prompt"
	"snowiz/internal/ui/screen"
)

// The actions of the home screen.
const (
	doResume    = "resume"
	doLogins    = "logins"
	doChange    = "change"
	doSnapshots = "snapshots"
	doUpgrade   = "upgrade"
	doStop      = "stop"
	doStart     = "start"
	doMore      = "more"
)

// firstReport is what the state folder alone says of a cluster.
func (a *app) firstReport(name string) home.Report {
	folder, err := a.store.OpenReadOnly(name)
	if err != nil {
		return unreadableReport(name, a.explain(err))
	}
	facts := folder.Facts()
	report := home.Report{Title: cmp.Or(facts.Domain, name), Nodes: [][]string{{name}}, Actions: homeActions(cluster.PhaseOf(facts), false)}
	for _, node := range nodeNames(facts) {
		report.Nodes = append(report.Nodes, []string{node})
	}
	return report
}

func unreadableReport(name string, err error) home.Report {
	return home.Report{
		Title: name, Health: "unreadable", Verdict: engine.VerdictStop, Nodes: [][]string{{name}},
		Attention: []string{withHint(err)}, Actions: []prompt.Option{moreAction()},
	}
}

// watchHome reports on a cluster until ctx ends. It asks for upgrades only once, since they change by the week.
func (a *app) watchHome(ctx context.Context, name string, show func(home.Report)) {
	var upgrade []string
	for asked := false; ; {
		rb, s, err := a.readStatus(ctx, name)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			show(unreadableReport(name, a.explain(err)))
		default:
			show(homeReport(rb, s, upgrade))
		}
		if s.Healthy && !asked {
			if asked, upgrade = true, a.upgradeNotes(ctx, name); upgrade != nil {
				show(homeReport(rb, s, upgrade))
			}
		}
		if !pause(ctx, max(time.Second, a.world.Pace.Poll)) {
			return
		}
	}
}

// upgradeNotes names the newest recommended upgrade, if the cluster offers one soon enough.
func (a *app) upgradeNotes(ctx context.Context, name string) []string {
	rb, err := a.openSaved(name, steps.UpgradeKeys())
	if err != nil {
		return nil
	}
	defer rb.Close()
	ctx, cancel := context.WithTimeout(ctx, rb.Pace.Check)
	defer cancel()
	offer, _ := rb.Offer(ctx) // the action Upgrade says why there is none
	if i := slices.IndexFunc(offer.Updates, func(u cluster.Update) bool { return u.Recommended }); i >= 0 && offer.UpgradingTo == "" {
		return []string{offer.Updates[i].Version + " is available."}
	}
	return nil
}

func homeReport(rb *steps.Runbook, s steps.Status, upgrade []string) home.Report {
	report := home.Report{
		Title: s.Domain + " · " + rb.Product(), Health: healthOf(s), Verdict: engine.VerdictWarn,
		Attention: slices.Clone(s.Notes), Actions: homeActions(rb.Phase(), slices.ContainsFunc(s.Nodes, func(n steps.NodeStatus) bool { return n.VM == machine.Stopped })),
	}
	if s.Healthy {
		report.Verdict = engine.VerdictPass
	}
	for i, cells := range nodeCells(s.Nodes, false) {
		report.Nodes = append(report.Nodes, append([]string{s.Nodes[i].Name}, cells...))
	}
	fact := func(label, value string) {
		if value != "" {
			report.Facts = append(report.Facts, []string{label, value})
		}
	}
	fact("Console", s.Console)
	fact("API", s.API)
	if s.OperatorsTotal > 0 {
		fact("Operators", s.Operators+" healthy")
	}
	if rb.Phase().Installed() && rb.FirstNode().IsVM() {
		fact("Snapshots", describeSnapshots(rb.State.Facts().Snapshots, time.Now()))
	}
	for _, addon := range s.Addons {
		if fact(addon.Title, addon.Status); !addon.Healthy && addon.Status != cluster.Unknown {
			report.Attention = append(report.Attention, addon.Title+": "+addon.Status)
		}
	}
	report.Attention = append(report.Attention, upgrade...)
	return report
}

func describeSnapshots(all []state.Snapshot, now time.Time) string {
	if len(all) == 0 {
		return "none"
	}
	age := "today"
	if days := int(now.Sub(all[len(all)-1].Time) / (24 * time.Hour)); days > 0 {
		age = screen.Count(days, "day") + " ago"
	}
	return fmt.Sprintf("%d, the last %s", len(all), age)
}

func moreAction() prompt.Option {
	return prompt.Option{Label: "More", Detail: "a shell, DNS, certificates, rebuild, destroy, a new cluster", Value: doMore}
}

func homeActions(phase cluster.Phase, stopped bool) []prompt.Option {
	change := prompt.Option{Label: "Change", Detail: "nodes, sizes, add-ons or any other answer", Value: doChange}
	power := prompt.Option{Label: "Stop", Detail: "shut the cluster down cleanly", Value: doStop}
	switch {
	case phase.Destroyed():
		return []prompt.Option{{Label: "Install again", Detail: "review the saved answers first", Value: doChange}, moreAction()}
	case !phase.Installed():
		return []prompt.Option{{Label: "Resume", Detail: "carry on where it stopped", Value: doResume}, change, moreAction()}
	case stopped:
		power = prompt.Option{Label: "Start", Detail: "power the cluster on, and wait until it is healthy", Value: doStart}
	}
	return []prompt.Option{
		{Label: "Logins", Detail: "the console's address, the passwords and the kubeconfig", Value: doLogins},
		change,
		{Label: "Snapshots", Detail: "take one, or go back to one", Value: doSnapshots},
		{Label: "Upgrade", Detail: "see the versions on offer, and choose one", Value: doUpgrade},
		power,
		moreAction(),
	}
}
