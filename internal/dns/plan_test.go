package dns

import (
	"strings"
	"testing"
)

func TestCompare(t *testing.T) {
	const name, right, wrong, older = "api.sno.lab.example", "192.0.2.50", "192.0.2.99", "192.0.2.49"
	row := func(id, value string) Row { return Row{Record: Record{Name: name, Type: A, Value: value}, ID: id} }
	claim := func(c Claim) []Claim { c.Name, c.Type = name, A; return []Claim{c} }
	wanted := []Record{row("", right).Record}
	for _, c := range []struct {
		name           string
		wanted         []Record
		rows           []Row
		claims         []Claim
		plan, obstacle string
	}{
		{name: "right twice", wanted: wanted, rows: []Row{row("1", right), row("2", right)}},
		{name: "wrong twice", wanted: wanted, rows: []Row{row("1", wrong), row("2", older)}, obstacle: "several records"},
		{name: "a rival beside ours", wanted: wanted, rows: []Row{row("1", right), row("2", wrong)}, claims: claim(Claim{ID: "1", Value: right}), obstacle: wrong},
		{name: "ours would double another", wanted: wanted, rows: []Row{row("1", older), row("2", right)}, claims: claim(Claim{ID: "1", Value: older}), plan: "remove " + name},
		{name: "reply lost", rows: []Row{row("7", right)}, claims: claim(Claim{ID: "proposed", Value: right, Pending: true}), plan: "remove " + name},
		{name: "remade by hand", rows: []Row{row("7", right)}, claims: claim(Claim{ID: "1", Value: right}), plan: "update the saved facts of " + name},
		{name: "repointed, and not wanted", rows: []Row{row("1", wrong)}, claims: claim(Claim{ID: "1", Value: right}),
			plan: "leave " + name + ", which somebody has pointed to " + wrong + " in place of " + right},
		{name: "repointed as the answers were", rows: []Row{row("1", right)}, wanted: wanted, claims: claim(Claim{ID: "1", Value: older}), plan: "update the saved facts of " + name},
		{name: "update cut short", rows: []Row{row("1", older)}, claims: claim(Claim{ID: "1", Value: right, Earlier: older, Pending: true}), plan: "remove " + name},
		{name: "update of a borrowed row cut short", rows: []Row{row("1", older)},
			claims: claim(Claim{ID: "1", Value: right, Earlier: older, Original: wrong, Pending: true}), plan: "restore " + name + " to " + wrong},
	} {
		plan := Compare(c.wanted, c.rows, c.claims)
		obstacles := strings.Join(plan.Obstacles, "; ")
		if plan.String() != c.plan || !strings.Contains(obstacles, c.obstacle) || (obstacles == "") != (c.obstacle == "") {
			t.Errorf("%s: plan %q, obstacles %q", c.name, plan, obstacles)
		}
	}
}

func TestOfTwoRunsOneGivesWay(t *testing.T) {
	record := Record{Name: "api.sno.lab.example", Type: A, Value: "192.0.2.50"}
	rows := []Row{{Record: record, ID: "1"}, {Record: record, ID: "2"}}
	for _, c := range []struct {
		id               string
		giveWay, removes bool
	}{{"1", false, false}, {"2", false, true}, {"1", true, true}} {
		plan, waiting := Duplicates([]Record{record}, rows, []Claim{{Name: record.Name, Type: A, Value: record.Value, ID: c.id}}, c.giveWay)
		if plan.Writes() != c.removes || waiting == c.removes || c.removes && plan.Changes[0].Row.ID != c.id {
			t.Errorf("%+v: plan %q, waiting %t", c, plan, waiting)
		}
	}
}
