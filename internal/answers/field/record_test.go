package field

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/secret"
)

// marker is in every secret, and so must be in no output.
const marker = "s3cr3tmark"

// machine is the record of the table that these tests use.
type machine struct {
	name, role, address string
	cores               int
	password, proxy     secret.Value
	settings            []byte
	disk                *disk
}

type disk struct{ storage, cache string }

func anyText(text string) (string, error) { return text, nil }

func machineMembers(m *machine) []Field {
	always, password := &Condition{}, Content{Parse: anyText}
	isWorker := Condition{Holds: func() bool { return m.role == "worker" }}
	return []Field{
		{Key: "name", Value: One(&m.name, anyText), Required: always},
		{Key: "role", Value: Choice(&m.role, "control-plane", "worker"), Default: Default{Text: "worker"}, OnChange: RefuseChange},
		{Key: "address", Value: One(&m.address, anyText), OnChange: RefuseChange},
		{Key: "cores", Value: Number(&m.cores, 1, 64), When: isWorker},
		{Key: "login.password", Value: Secret(&m.password, ShapeText, password), OnChange: WarnOfChange},
		{Key: "proxy", Value: Secret(&m.proxy, ShapeText, password)},
		{Key: "settings", Value: Document(&m.settings, ShapeDocument, CheckYAML)},
		{Key: "disk", Value: Record(&m.disk, func(d *disk) []Field {
			return []Field{
				{Key: "storage", Value: One(&d.storage, anyText), Required: always, OnChange: RefuseChange},
				{Key: "cache", Value: One(&d.cache, anyText)},
			}
		})},
	}
}

func tableOf(machines *[]machine) []Field {
	return Complete([]Field{{Key: "site.machines", Value: Records(machines, RecordTable[machine]{
		Members: machineMembers, ID: func(m machine) string { return m.name }, FormTitle: "A machine",
		OnAddOrRemove: func(m machine) OnChange {
			if m.role == "worker" {
				return ApplyChange
			}
			return RefuseChange
		},
	})}})
}

func anyRoot(*yaml.Node) error { return nil }

// resolved is a draft that has been resolved with tableOf.
type resolved struct {
	*Resolver
	machines *[]machine
}

func resolve(d *Draft, src Sources) resolved {
	machines := new([]machine)
	return resolved{d.Resolve(tableOf(machines), src), machines}
}

func (r resolved) frozen() map[string]string { return Frozen(r.fields, r.Unavailable()) }

func draftOf(t *testing.T, records string) *Draft {
	t.Helper()
	d, problems := Read("/lab/answers.yaml", []byte("site: {machines: ["+records+"]}"), tableOf(new([]machine)), anyRoot)
	if problems != nil {
		t.Fatal(problems)
	}
	return d
}

// sources has every file, and every variable but UNSET. It adds what is read to a log.
func sources(log *[]string) Sources {
	return Sources{
		LookupEnv: func(name string) (string, bool) {
			*log = append(*log, name)
			if name == "UNSET" {
				return "", false
			}
			return marker + "-" + name, true
		},
		ReadFile: func(path string) ([]byte, error) {
			*log = append(*log, path)
			return []byte("token: " + marker + "-file\n"), nil
		},
	}
}

func reveal(secrets []secret.Value) []string {
	var texts []string
	for _, v := range secrets {
		texts = append(texts, v.Reveal())
	}
	slices.Sort(texts)
	return texts
}

const withSecrets = `{name: a, login: {password: ` + marker + `-a}, proxy: ` + marker + `-p, settings: {psk: ` + marker + `-psk}},
  {name: b, login: {password: "env:B"}, settings: file:b.yaml}`

func TestSecretMembersAreRedactedAndMasked(t *testing.T) {
	want := []string{marker + "-B", marker + "-a", marker + "-file", marker + "-p", marker + "-psk"}
	r := resolve(draftOf(t, withSecrets), sources(new([]string)))
	if got := reveal(Secrets(r.fields)); !slices.Equal(got, want) || r.Problems().Err() != nil {
		t.Errorf("got the secrets %q, and %v", got, r.Problems())
	}
	if shown := string(r.JSON()) + fmt.Sprint(r.frozen()); strings.Contains(shown, marker) || !strings.Contains(shown, "env:B") {
		t.Error(shown)
	}
	r = resolve(draftOf(t, withSecrets+", {name: c, cores: many}"), sources(new([]string)))
	if got := reveal(r.DiscardedSecrets()); !slices.Equal(got, want) || *r.machines != nil {
		t.Errorf("beside a malformed record: got the secrets %q and %d records", got, len(*r.machines))
	}
}

func TestAMemberIsReadOnlyWhenItIsNeeded(t *testing.T) {
	const records = withSecrets + `, {name: c, login: {password: "env:UNSET"}}`
	for _, c := range []struct{ need, read, problem string }{
		{"site", "B /lab/b.yaml UNSET", "site.machines[2].login.password"},
		{"site.machines[].login", "B UNSET", "site.machines[2].login.password"},
		{"site.machines[].settings", "/lab/b.yaml", ""},
		{"site.machines[].name", "", ""},
		{"other", "", ""},
	} {
		var read, problems []string
		src := sources(&read)
		src.Needs = Needs{c.need}
		r := resolve(draftOf(t, records), src)
		for _, p := range r.Problems() {
			problems = append(problems, p.Key)
		}
		if strings.Join(read, " ") != c.read || strings.Join(problems, " ") != c.problem || len(*r.machines) != 3 {
			t.Errorf("%s: read %v, has problems with %v, and %d records", c.need, read, problems, len(*r.machines))
		}
	}
	// A mistake empties the list, so whoever needs any member must hear of it.
	for need, want := range map[string]int{"site.machines[].name": 1, "other": 0} {
		if problems := resolve(draftOf(t, "{name: a, cores: many}"), Sources{Needs: Needs{need}}).Problems(); len(problems) != want {
			t.Errorf("%s: got %v", need, problems)
		}
	}
}

// save writes a draft as the command line does, and returns the names of its secrets.
func save(t *testing.T, d *Draft, dir string) (names []string) {
	t.Helper()
	err := errors.Join(os.MkdirAll(filepath.Join(dir, "secrets"), 0o700), resolve(d, Sources{}).Externalize(func(name string, v secret.Value) (string, error) {
		names = append(names, name)
		return "file:secrets/" + name, os.WriteFile(filepath.Join(dir, "secrets", name), []byte(v.Reveal()), 0o600)
	}))
	saved := resolve(d, Sources{}).Marshal()
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "answers.yaml"), saved, 0o600)); err != nil || strings.Contains(string(saved), marker) {
		t.Fatalf("%v\n%s", err, saved)
	}
	return names
}

func TestSecretMembersMoveToFilesThatFollowTheirRecord(t *testing.T) {
	dir, table := t.TempDir(), tableOf(new([]machine))
	d := draftOf(t, `{name: a, login: {password: `+marker+`-a}}, {name: b, login: {password: `+marker+`-b}, proxy: `+marker+`}`)
	want := *resolve(d, Sources{}).machines
	names := save(t, d, dir)
	if !slices.Equal(names, []string{"site.machines.0.login.password", "site.machines.1.login.password", "site.machines.1.proxy"}) {
		t.Errorf("saved %v", names)
	}
	// Only a file with such a name is deleted once nothing refers to it.
	if slices.ContainsFunc(names, func(name string) bool { return !IsPrivateName(table, name) }) || IsPrivateName(table, "site.machines.0.name") {
		t.Error("IsPrivateName does not tell these files from others")
	}

	// The user removes the first record from the saved file.
	file := filepath.Join(dir, "answers.yaml")
	saved, _ := os.ReadFile(file)
	d, _ = Read(file, []byte("site:\n  machines:\n"+string(saved[strings.Index(string(saved), "    - name: b"):])), table, anyRoot)
	save(t, d, dir)
	d, _ = ReadFile(file, table, anyRoot)
	if r := resolve(d, Sources{ReadFile: ReadRegular}); !reflect.DeepEqual(*r.machines, want[1:]) {
		t.Errorf("the second record has changed: %v", r.Problems())
	}
	if _, files := d.References(table, ""); !slices.Equal(files, []string{dir + "/secrets/site.machines.0.login.password", dir + "/secrets/site.machines.0.proxy"}) {
		t.Errorf("it refers to %v", files)
	}
}

func TestRecordsAreFrozenMemberByMember(t *testing.T) {
	const (
		cp     = `{name: cp, role: control-plane, address: a1, login: {password: "env:A"}}`
		worker = `{name: w, address: a2, cores: 2, disk: {storage: lvm}}`
		both   = cp + "," + worker
	)
	edit := func(old, now string) string { return strings.Replace(both, old, now, 1) }
	seal := resolve(draftOf(t, both), sources(new([]string))).frozen()
	for records, want := range map[string][]Change{
		both:                               nil,
		worker + "," + cp:                  nil,
		edit("cores: 2", "cores: 4"):       nil,
		edit("lvm", "lvm, cache: none"):    nil,
		edit("env:A", "env:UNSET"):         nil,
		both + ", {name: w2}":              nil,
		cp:                                 nil,
		edit("a2", "a3"):                   {{"site.machines[w].address", "a2", "a3", RefuseChange}},
		edit("lvm", "zfs"):                 {{"site.machines[w].disk.storage", "lvm", "zfs", RefuseChange}},
		edit(", disk: {storage: lvm}", ""): {{"site.machines[w].disk.storage", "lvm", "", RefuseChange}},
		edit("control-plane", "worker"):    {{"site.machines[cp].role", "control-plane", "worker", RefuseChange}},
		edit("env:A", "env:B"):             {{"site.machines[cp].login.password", Digest(marker + "-A"), Digest(marker + "-B"), WarnOfChange}},
		worker:                             {{"site.machines[cp]", Present, Absent, RefuseChange}},
		"":                                 {{"site.machines[cp]", Present, Absent, RefuseChange}},
		edit("name: cp", "name: cp2"):      {{"site.machines[cp]", Present, Absent, RefuseChange}, {"site.machines[cp2]", Absent, Present, RefuseChange}},
	} {
		r := resolve(draftOf(t, records), sources(new([]string)))
		if got := Changed(r.fields, seal, r.frozen()); !slices.Equal(got, want) {
			t.Errorf("%s:\ngot  %v\nwant %v", records, got, want)
		}
		if got := Changed(r.fields, map[string]string{}, r.frozen()); got != nil {
			t.Errorf("%s: a seal from before the list existed gives %v", records, got)
		}
	}
}

func TestAFormComesFromTheRecordsTable(t *testing.T) {
	form, ok := tableOf(new([]machine))[0].Form()
	var asked []string
	for _, f := range form.Fields {
		asked = append(asked, f.Key)
	}
	if !ok || Join(asked) != "name, role, address, cores, login.password, proxy, settings, disk.storage" || form.Fields[4].Kind != KindSecret || len(form.Fields[1].Choices) != 2 {
		t.Fatalf("the form asks for %v", asked)
	}
	// The cores were typed before the role was changed, and no longer apply.
	d, key := draftOf(t, "{name: a}").WithRecordAt(form, 1, map[string]string{"name": "b", "role": "Control-Plane", "cores": "2", "login.password": marker, "disk.storage": "lvm"})
	got, want := resolve(d, Sources{}), resolve(draftOf(t, "{name: a}, {name: b, role: control-plane, login: {password: "+marker+"}, disk: {storage: lvm}}"), Sources{})
	if !reflect.DeepEqual(got.machines, want.machines) || string(got.Marshal()) != string(want.Marshal()) || len(*got.machines) != 2 {
		t.Errorf("%v\n%s", got.Problems(), got.Marshal())
	}
	if uses := got.Outline(); uses[key+".cores"].Applies || !uses["site.machines[0].cores"].Applies || uses[key+".role"].Default != "worker" {
		t.Errorf("the outline is %v", uses)
	}
}
