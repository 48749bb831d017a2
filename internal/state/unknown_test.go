package state

import (
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"snowiz/internal/atomicfile"
)

// fromALaterRelease has an unknown field, "later", in each kind of place.
const fromALaterRelease = `{
  "version": 2, "later": "top", "installID": "id", "serial": 9007199254740993, "racks": {"w1": [{"vm": null}]},
  "vm": {"id": 102, "later": "vm", "server": {"later": "server"}},
  "build": {"id": "b1", "later": "build"},
  "seal": {"build": "b1", "later": "seal"},
  "volumes": [{"id": "a", "node": "pve1", "later": "a"}, {"id": "b", "node": "pve1"}, {"id": "c", "node": "pve1", "later": "c"}],
  "merged": [{"file": "/config", "context": "sno", "later": "merge"}],
  "pki": {"later": "pki", "settling": {"later": "rollout"}}
}`

// laterFields lists each "later" in a state file as PATH=VALUE.
func laterFields(t *testing.T, data []byte) []string {
	t.Helper()
	var found []string
	var walk func(path string, parsed any)
	walk = func(path string, parsed any) {
		switch v := parsed.(type) {
		case []any:
			for i, item := range v {
				walk(fmt.Sprint(path, i, "."), item)
			}
		case map[string]any:
			for name, member := range v {
				walk(path+name+".", member)
			}
		default:
			if parent, ok := strings.CutSuffix(path, "later."); ok {
				found = append(found, fmt.Sprint(strings.TrimSuffix(parent, "."), "=", v))
			}
		}
	}
	var root any
	must(t, json.Unmarshal(data, &root))
	walk("", root)
	slices.Sort(found)
	return found
}

func openWith(t *testing.T, facts string) *Cluster {
	t.Helper()
	store := Store{Root: t.TempDir()}
	must(t, atomicfile.WriteTree(store.Dir("sno"), map[string][]byte{FactsFile: []byte(facts)}))
	return openCluster(t, store)
}

func TestUnknownFieldsStayWithWhatTheyDescribe(t *testing.T) {
	before := laterFields(t, []byte(fromALaterRelease))
	for name, c := range map[string]struct {
		change     func(*Facts)
		gone, came string
	}{
		"another fact changes":        {func(f *Facts) { f.Domain = "d" }, "", ""},
		"their neighbours change":     {func(f *Facts) { f.VM.ID, f.Build.Size, f.Volumes[2].Refused = 103, 1, true }, "", ""},
		"a section is emptied":        {func(f *Facts) { f.VM = VM{} }, "", ""},
		"a list is reversed":          {func(f *Facts) { slices.Reverse(f.Volumes) }, "volumes.0=a volumes.2=c", "volumes.0=c volumes.2=a"},
		"an entry is removed":         {func(f *Facts) { f.Volumes = f.Volumes[1:] }, "volumes.0=a volumes.2=c", "volumes.1=c"},
		"an entry is replaced":        {func(f *Facts) { f.Volumes[0] = Volume{ID: "new", Node: "pve1"} }, "volumes.0=a", ""},
		"a build is replaced":         {func(f *Facts) { f.Build = Build{ID: "b2"} }, "build=build", ""},
		"a pointer is cleared":        {func(f *Facts) { f.PKI.OperatorRollout = nil }, "pki.settling=rollout", ""},
		"a rebuild sets things aside": {func(f *Facts) { f.Unseal(1) }, "build=build seal=seal", "former.build=build replacing=seal"},
		"destroy starts from empty facts": {
			func(f *Facts) { *f = Facts{Volumes: f.Volumes, Destroyed: time.Now()} }, "build=build seal=seal merged.0=merge pki.settling=rollout", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := openWith(t, fromALaterRelease)
			must(t, cluster.Update(c.change))
			must(t, cluster.Update(func(f *Facts) { f.Generation++ }))
			want := slices.DeleteFunc(slices.Clone(before), func(field string) bool { return slices.Contains(strings.Fields(c.gone), field) })
			want = slices.Sorted(slices.Values(append(want, strings.Fields(c.came)...)))
			data, err := cluster.ReadFile(FactsFile)
			must(t, err)
			if got := laterFields(t, data); !slices.Equal(got, want) {
				t.Errorf("got  %v\nwant %v", got, want)
			}
			if !strings.Contains(string(data), "9007199254740993") || !strings.Contains(string(data), `"vm": null`) {
				t.Errorf("an unknown value has changed:\n%s", data)
			}
		})
	}
}

func TestUnknownFieldsSurviveEveryWayOfSaving(t *testing.T) {
	want := laterFields(t, []byte(fromALaterRelease))
	c := openWith(t, fromALaterRelease)
	check := func(when string, data []byte, err error) {
		t.Helper()
		must(t, err)
		if got := laterFields(t, data); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", when, got, want)
		}
	}
	if data, _ := c.ReadFile(FactsFile); string(data) != fromALaterRelease {
		t.Errorf("an update that changed nothing wrote:\n%s", data)
	}
	c.Hold()
	must(t, c.Update(func(f *Facts) { f.Unseal(1) }))
	must(t, c.WriteFile(AnswersFile, []byte("{}")))
	data, err := c.ReadFile(FactsFile)
	check("a digest was saved while updates were held", data, err)

	must(t, c.Update(func(f *Facts) { f.Reseal() }))
	must(t, c.Commit())
	files, err := c.BackupFiles("")
	check("a rebuild was called off, and the folder backed up", files[FactsFile], err)

	facts, err := Decode(FactsFile, files[FactsFile])
	must(t, err)
	facts.Digests.Record(CAFile, nil)
	files[FactsFile], err = Encode(facts)
	must(t, err)
	restored := openCluster(t, Store{Root: t.TempDir()})
	must(t, restored.Restore(files))
	data, err = restored.ReadFile(FactsFile)
	check("the backup was restored with a changed digest", data, err)
}

func TestARestoreKeepsTheUnknownFieldsOfLocalMerges(t *testing.T) {
	local := openWith(t, fromALaterRelease).Facts()
	backup, err := Decode(FactsFile, []byte(`{"version": 2, "later": "backup", "merged": [{"file": "/other", "later": "other"}, {"file": "/config"}]}`))
	must(t, err)
	data, err := Encode(backup.WithMergesOf(local))
	must(t, err)
	if got, want := laterFields(t, data), []string{"=backup", "merged.0=other", "merged.1=merge"}; !slices.Equal(got, want) || !strings.Contains(string(data), `"sno"`) {
		t.Errorf("got %v, want %v, in:\n%s", got, want, data)
	}
}

func TestEntriesThatShareAKeyKeepTheirOwnUnknownFields(t *testing.T) {
	c := openWith(t, `{"version": 2, "merged": [{"file": "f", "context": "a", "later": "a"}, {"file": "f", "context": "b", "later": "b"}]}`)
	must(t, c.Update(func(f *Facts) { f.Merged = []Merge{f.Merged[1], {File: "f", Context: "changed"}} }))
	data, err := c.ReadFile(FactsFile)
	must(t, err)
	if got := laterFields(t, data); !slices.Equal(got, []string{"merged.0=b", "merged.1=a"}) {
		t.Errorf("got %v", got)
	}
}

// sample returns JSON of a type with every struct, list and map in it, and "later" in
// each struct. It fails the test for a type whose unknown fields could get lost.
func sample(t *testing.T, of reflect.Type, path string) any {
	if reflect.PointerTo(of).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return nil
	}
	switch of.Kind() {
	case reflect.Pointer:
		return sample(t, of.Elem(), path)
	case reflect.Map:
		return map[string]any{"entry": sample(t, of.Elem(), path+"{}")}
	case reflect.Slice:
		return []any{sample(t, of.Elem(), path+"[]")}
	case reflect.String:
		return path
	case reflect.Struct:
		if reflect.PointerTo(of).Implements(reflect.TypeFor[json.Unmarshaler]()) {
			t.Errorf("%s has its own UnmarshalJSON, which hides its unknown fields from Decode", of)
		}
		members, hasKey := map[string]any{}, false
		for _, f := range reflect.VisibleFields(of) {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
				members[name] = sample(t, f.Type, path+"."+name)
			} else if f.IsExported() && !f.Anonymous {
				t.Errorf("%s.%s needs a JSON name", of, f.Name)
			}
			hasKey = hasKey || f.Tag.Get("state") == "key"
		}
		if strings.HasSuffix(path, "[]") && !hasKey {
			t.Errorf(`%s is kept in a list, so tag the fields that identify it with state:"key"`, of)
		}
		maps.DeleteFunc(members, func(_ string, member any) bool { return member == nil })
		members["later"] = path
		return members
	}
	return nil
}

func TestEveryStructOfTheFactsKeepsUnknownFields(t *testing.T) {
	root := sample(t, reflect.TypeFor[Facts](), "").(map[string]any)
	root["version"] = FormatVersion
	written, err := json.Marshal(root)
	must(t, err)
	data, err := openWith(t, string(written)).ReadFile(FactsFile) // opening it changes InstallID
	must(t, err)
	if got, want := laterFields(t, data), laterFields(t, written); !slices.Equal(got, want) || string(data) == string(written) || len(want) < 20 {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}
