package dns

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestCompareSeveralValues(t *testing.T) {
	for _, c := range []struct {
		name, recordType     string
		wanted, ours, theirs string // values, split at spaces
		plan, obstacle       string
	}{
		{"two new", A, "1 2", "", "", "add n → 1, add n → 2", ""},
		{"the same value twice", A, "1 1", "", "", "add n → 1", ""},
		{"one more", A, "1 2", "1", "", "add n → 2", ""},
		{"one fewer", A, "2", "1 2", "", "remove n", ""},
		{"in another order", A, "2 1", "1 2", "", "", ""},
		{"only the changed value is written", A, "2 3", "1 2", "", "change n from 1 to 3", ""},
		{"somebody has one of them", A, "1 2", "", "2", "add n → 1", ""},
		{"our spare row is not made a copy of theirs", A, "1 2", "1 3", "2", "remove n", ""},
		{"a wrong row is borrowed", A, "1 2", "", "9", "change n from 9 to 1, add n → 2", ""},
		{"a wrong row beside a whole set", A, "1 2", "1 2", "9", "", "points to 9, not 1 or 2"},
		{"more wrong rows than values", A, "1 2", "", "7 8 9", "", "several records"},
		{"other people's TXT values stay", TXT, "a b", "", "x y", "add n → a, add n → b", ""},
		{"TXT values differ by case", TXT, "A", "", "a", "add n → A", ""},
		{"one TXT value goes", TXT, "b", "a b", "x", "remove n", ""},
	} {
		var wanted []Record
		var rows []Row
		var claims []Claim
		for _, value := range strings.Fields(c.wanted) {
			wanted = append(wanted, Record{Name: "n", Type: c.recordType, Value: value})
		}
		for i, value := range strings.Fields(c.ours + " " + c.theirs) {
			rows = append(rows, Row{Record: Record{Name: "n", Type: c.recordType, Value: value}, ID: fmt.Sprint(i)})
			if i < len(strings.Fields(c.ours)) {
				claims = append(claims, Claim{Name: "n", Type: c.recordType, Value: value, ID: fmt.Sprint(i)})
			}
		}
		plan := Compare(wanted, rows, claims)
		obstacles := strings.Join(plan.Obstacles, "; ")
		if plan.String() != c.plan || !strings.Contains(obstacles, c.obstacle) || (obstacles == "") != (c.obstacle == "") {
			t.Errorf("%s: plan %q, obstacles %q", c.name, plan, obstacles)
		}
		for _, change := range plan.Changes {
			if change.Op == Remove && strings.Contains(c.wanted, change.Row.Value) {
				t.Errorf("%s: the wanted value %s is removed", c.name, change.Row.Value)
			}
		}
		if duplicates, waiting := Duplicates(wanted, rows, claims, true); c.plan == "" && c.obstacle == "" && (duplicates.Writes() || waiting) {
			t.Errorf("%s: the values of one set count as duplicates", c.name)
		}
	}
}

func TestOnlyACNAMEIsInTheWayOfATXTRecord(t *testing.T) {
	for recordType, want := range map[string]string{CNAME: "n is a CNAME for x, where a TXT record is needed", ANAME: "", A: ""} {
		plan := Compare([]Record{Text("n", "a")}, []Row{{Record: Record{Name: "n", Type: recordType, Value: "x"}}}, nil)
		if got := strings.Join(plan.Obstacles, "; "); got != want {
			t.Errorf("beside %s: %q", recordType, got)
		}
	}
}

func TestTextKeepsCaseAndQuoting(t *testing.T) {
	long := strings.Repeat("x", maxTextString)
	for text, want := range map[string]string{
		"": `""`, "AbC-_9.": `"AbC-_9."`, ` two words; `: `" two words; "`, `say "Hi"`: `"say \"Hi\""`, `a\b`: `"a\\b"`,
		"é": `"\195\169"`, "2001:DB8::1": `"2001:DB8::1"`, long + "Y": `"` + long + `" "Y"`,
	} {
		if got := Text("n", text).Value; got != want || CanonicalValue(TXT, got) != want {
			t.Errorf("%q is written %s and read as %s, want %s", text, got, CanonicalValue(TXT, got), want)
		}
	}
	for listed, want := range map[string]string{`"Ab""Cd"`: `"Ab" "Cd"`, `Ab Cd`: `"Ab Cd"`, `"open`: `"open`} {
		if got := CanonicalValue(TXT, listed); got != want {
			t.Errorf("%s is read as %s, want %s", listed, got, want)
		}
	}
}

func TestReplyForSeveralAddresses(t *testing.T) {
	for found, right := range map[string]bool{"192.0.2.2 192.0.2.1": true, "192.0.2.2": false, "192.0.2.1 192.0.2.2 192.0.2.9": false} {
		reply := Reply{Record: Record{Name: "n", Type: A, Value: "192.0.2.1"}, wanted: []string{"192.0.2.1", "192.0.2.2"}}
		for _, addr := range strings.Fields(found) {
			reply.Addrs = append(reply.Addrs, netip.MustParseAddr(addr))
		}
		if reply.Right() != right {
			t.Errorf("with %s, Right is %t", found, !right)
		}
	}
}
