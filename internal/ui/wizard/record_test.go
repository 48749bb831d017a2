package wizard

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/answers"
	"snowiz/internal/ui/prompt"
)

// typist answers each question with its next text. "<" goes back.
type typist struct {
	prompt.Asker
	texts []string
	asked []prompt.Question
}

func (p *typist) Ask(_ context.Context, q prompt.Question) (string, error) {
	if p.asked = append(p.asked, q); len(p.asked) > len(p.texts) {
		return "", fmt.Errorf("one question too many: %+v", q)
	}
	if text := p.texts[len(p.asked)-1]; text != "<" {
		return text, nil
	}
	return "", prompt.ErrBack
}

// pages describes each question as its fields' titles, with * at the focus and ! for a problem.
func (p *typist) pages() []string {
	var pages []string
	for _, q := range p.asked {
		var titles []string
		for _, f := range q.Fields {
			titles = append(titles, f.Title)
		}
		titles[q.Focus] += "*"
		if q.Problem != "" {
			titles[q.Focus] += "!"
		}
		pages = append(pages, strings.Join(titles, ","))
	}
	return pages
}

func TestACertificateIsAskedForThreeFieldsToAPage(t *testing.T) {
	ask := &typist{texts: []string{"apps", "not valid", "web", "web-tls", "<", "web-tls", "a.example, b.example", "", "", "", "", ""}}
	draft, err := AddCertificate(t.Context(), ask, answers.NewDraft())
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"Namespace*,Service,Secret", "Namespace,Service*,Secret", "Namespace,Service*!,Secret", "Namespace,Service,Secret*",
		"Host names*,Deployments,DaemonSets", "Namespace,Service,Secret*",
		"Host names*,Deployments,DaemonSets", "Host names,Deployments*,DaemonSets", "Host names,Deployments,DaemonSets*",
		"StatefulSets*,APIService group,APIService version", "StatefulSets,APIService group*,APIService version", "StatefulSets,APIService group,APIService version*",
	}
	if got := ask.pages(); !slices.Equal(got, want) || ask.asked[0].Title != "A certificate for your Service" {
		t.Errorf("got the pages\n%s", strings.Join(got, "\n"))
	}
	if a, _ := draft.Resolve(answers.Sources{}); len(a.Certificates) != 1 || len(a.Certificates[0].Hostnames) != 2 || a.Certificates[0].APIService != nil {
		t.Errorf("got %+v", a.Certificates)
	}
}

func TestAnyListOfRecordsHasAForm(t *testing.T) {
	draft := answers.NewDraft()
	draft.Set("cluster.distribution", "kubernetes")
	draft.Set("kubernetes.charts", "[{name: old, chart: /old, values: /gone.yaml}]")
	// The first try repeats the name of the other release, which shows only at the end.
	ask := &typist{texts: []string{"old", "", "", "/new", "", "", "true", "new", "", "", "/new", "", "/gone.yaml", "a: b", "true"}}
	draft, err := AddRecord(t.Context(), ask, draft, "kubernetes.charts", answers.Sources{})
	if err != nil {
		t.Fatal(err)
	}
	if a, _ := draft.Resolve(answers.Sources{}); len(a.Kubernetes.Charts) != 2 || !a.Kubernetes.Charts[1].ProvidesDNS || string(a.Kubernetes.Charts[1].Values) != "a: b\n" {
		t.Errorf("got %+v", a.Kubernetes.Charts)
	}
	if namespace, dns := ask.asked[0].Fields[1], ask.asked[6].Fields[0]; namespace.Default != "default" || len(dns.Options) != 2 || dns.Value != "false" {
		t.Errorf("got the fields %+v and %+v", namespace, dns)
	}
	if !strings.Contains(ask.asked[7].Problem, "is already in") || !strings.Contains(ask.asked[13].Problem, "Values: cannot read") {
		t.Errorf("got the problems %q and %q", ask.asked[7].Problem, ask.asked[13].Problem)
	}
	if _, err := AddRecord(t.Context(), ask, draft, "cluster.name", answers.Sources{}); err == nil {
		t.Error("a single field has a form")
	}
}

func TestASecretMemberIsMasked(t *testing.T) {
	if f := memberPrompt(answers.Field{Kind: answers.KindSecret}, "typed", answers.Use{}); !f.Secret || !strings.Contains(f.Help, "env:NAME") {
		t.Errorf("got %+v", f)
	}
}
