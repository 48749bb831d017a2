package answers

import (
	"fmt"
	"strings"
	"testing"
)

func listOf(length int, format string) string {
	entries := make([]string, length)
	for i := range entries {
		entries[i] = fmt.Sprintf(format, i/256, i%256)
	}
	return "[" + strings.Join(entries, ",") + "]"
}

func TestAListThatIsTooLongIsOneProblem(t *testing.T) {
	const certificate = "{namespace: n%d, service: a, secret: s%d}"
	for text, want := range map[string]string{
		base + "network: {pods: " + listOf(20_000, "10.%d.%d.0/24") + "}":                                                "network.pods: has 20000 entries; the most is 2",
		edit("nameservers: " + listOf(101, "9.9.%d.%d")):                                                                 "node.nameservers: has 101 entries; the most is 100",
		base + "certificates: " + listOf(201, certificate):                                                               "certificates: has 201 entries; the most is 200",
		base + "certificates: [{namespace: a, service: b, secret: c, hostnames: " + listOf(101, "h%d-%d.example") + "}]": "certificates[0].hostnames: has 101",
	} {
		wantProblem(t, text, sources(), want)
	}
	if _, _, problems := load(edit("nameservers: "+listOf(500, "bad%d-%d")), sources()); len(problems) != 2 {
		t.Errorf("want the first bad entry and the limit, got %d problems", len(problems))
	}
}

func TestALongListOfAnExistingClusterIsReadWhole(t *testing.T) {
	hostnames := listOf(101, "h%d-%d.example")
	a, _ := mustLoadBuilt(t, base+"certificates: [{namespace: a, service: b, secret: c, hostnames: "+hostnames+"}]").Resolve(sources())
	if len(a.Certificates) != 1 || len(a.Certificates[0].Hostnames) != 101 {
		t.Errorf("got %v", a.Certificates)
	}
}

func TestEveryListStatesItsLimit(t *testing.T) {
	schema := string(Schema())
	if lists, limits := strings.Count(schema, `"array"`), strings.Count(schema, `"maxItems"`); lists != limits || strings.Count(string(Reference()), " At most ") != lists {
		t.Errorf("%d lists, and %d limits in the schema", lists, limits)
	}
}
