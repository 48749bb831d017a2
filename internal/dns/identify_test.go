package dns

import (
	"slices"
	"testing"
)

func TestIdentify(t *testing.T) {
	row := func(value string) Row { return Row{Record: Record{Name: "api.lab", Type: "A", Value: value}} }
	claim := Claim{ID: "ours", Name: "api.lab", Type: "A", Value: "192.0.2.1"}
	changing, pending := claim, claim
	changing.Earlier, pending.Pending = "192.0.2.2", true
	for name, c := range map[string]struct {
		claim Claim
		rows  []Row
		want  []string
	}{
		"the claimed value":             {claim, []Row{row("192.0.2.9"), row("192.0.2.1")}, []string{"api.lab A 192.0.2.9", "ours"}},
		"a change that did not arrive":  {changing, []Row{row("192.0.2.2"), row("192.0.2.9")}, []string{"ours", "api.lab A 192.0.2.9"}},
		"pointed elsewhere":             {claim, []Row{row("192.0.2.9")}, []string{"ours"}},
		"one of two may be ours":        {claim, []Row{row("192.0.2.8"), row("192.0.2.9")}, []string{"api.lab A 192.0.2.8", "api.lab A 192.0.2.9"}},
		"ours may never have been made": {pending, []Row{row("192.0.2.9")}, []string{"api.lab A 192.0.2.9"}},
		"equal rows are one":            {claim, []Row{row("192.0.2.1"), row("192.0.2.1")}, []string{"ours"}},
	} {
		var ids []string
		for _, row := range Identify(c.rows, []Claim{c.claim}) {
			ids = append(ids, row.ID)
		}
		if !slices.Equal(ids, c.want) {
			t.Errorf("%s: the IDs are %q, want %q", name, ids, c.want)
		}
	}
}
