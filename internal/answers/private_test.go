package answers

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/secret"
)

const withPrivateDocuments = onHost + `kubernetes:
  config: {kind: InitConfiguration, bootstrapTokens: [{token: abcdef.` + marker + `123456}]}
  networkManifest: {kind: Secret, stringData: {licence: ` + marker + `-licence}}
  networkChart:
  charts:
    - {name: a, chart: /a, values: {db: {password: ` + marker + `-a}}}
    - {name: b, chart: /b, values: "dsn: ` + marker + `-b"}
`

func TestPrintedAnswersHoldNoSecret(t *testing.T) {
	d, a := mustLoad(t, withPrivateDocuments+`    - {name: c, chart: "oci://me:`+marker+`@charts.example/c", values: /v.yaml}
  downloadURL: https://m.example/k8s?a=1&ticket=`+marker, "/v.yaml", "a: b")
	if shown := string(d.JSON(sources())); strings.Contains(shown, marker) || !strings.Contains(shown, "file:/v.yaml") || !strings.Contains(shown, "m.example/k8s?") {
		t.Error(shown)
	}
	var live, bundle secret.Redactor
	live.Add(a.Secrets()...)
	bundle.Add(a.PossibleSecrets()...)
	quoted := strings.ReplaceAll("abcdef.M123456 M-a me:M ticket=M", "M", marker)
	if got := live.Redact(quoted) + bundle.Redact(marker+"-licence"); strings.Contains(got, marker) {
		t.Errorf("not redacted: %s", got)
	}
}

func TestPrivateValuesInListsMoveToFiles(t *testing.T) {
	d, want := mustLoad(t, withPrivateDocuments)
	root := t.TempDir()
	saved := readFile(t, saveTo(t, d, root+"/first"))
	if got, problems := d.Resolve(sources()); strings.Contains(saved, marker) || !reflect.DeepEqual(got, want) {
		t.Errorf("%v\n%s", problems, saved)
	}
	// The user removes the first chart, so that the second one's file gets another name.
	before, after, _ := strings.Cut(saved, "    - name: a")
	_, after, _ = strings.Cut(after, "    - name: b")
	d, _ = Read(root+"/first/answers.yaml", []byte(before+"    - name: b"+after))
	file := saveTo(t, d, root+"/second")
	if err := os.RemoveAll(root + "/first"); err != nil {
		t.Fatal(err)
	}
	_, got, problems := Load(file, SystemSources())
	if problems != nil || !reflect.DeepEqual(got.Kubernetes.Charts, want.Kubernetes.Charts[1:]) || !reflect.DeepEqual(got.Frozen(), want.Frozen()) {
		t.Errorf("%v\n%s", problems, readFile(t, file))
	}
}

func TestOnlyWhatIsNeededIsRead(t *testing.T) {
	src := sources()
	src.Needs = Needs{"cluster.name", "proxmox"}
	src.ReadFile = func(path string) ([]byte, error) {
		t.Errorf("%s was read", path)
		return nil, nil
	}
	d, a, problems := load(edit("memory: lots"), src)
	if problems != nil || a.Proxmox.TokenSecret.IsZero() {
		t.Errorf("problems: %v", problems)
	}
	wantProblem(t, edit("bridge: a,b"), src, "proxmox.bridge")
	variables, files := d.References("/home/you")
	if !slices.Equal(variables, []string{"PROXMOX_TOKEN_SECRET"}) || !slices.Contains(files, "/home/you/pull-secret.json") {
		t.Errorf("got %v and %v", variables, files)
	}
}

func TestAMissingFileLeavesTheOtherChartsWhole(t *testing.T) {
	_, a, problems := load(withPrivateDocuments+"    - {name: c, chart: /c, values: /gone.yaml}", sources())
	if len(problems) != 1 || !problems[0].Unavailable || problems[0].Key != "kubernetes.charts[2].values" || len(a.Kubernetes.Charts) != 3 {
		t.Errorf("%d charts, and %v", len(a.Kubernetes.Charts), problems)
	}
}

func TestSecretsBesideAMalformedRecordAreStillRedacted(t *testing.T) {
	_, a, problems := load(withPrivateDocuments+"    - {name: c}", sources())
	var redactor secret.Redactor
	redactor.Add(a.Secrets()...)
	if got := redactor.Redact(marker + "-a"); len(problems) != 1 || strings.Contains(got, marker) {
		t.Errorf("%s is shown, with %v", got, problems)
	}
}
