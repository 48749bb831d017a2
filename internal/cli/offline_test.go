package cli

import (
	"os"
	"strings"
	"testing"

	"snowiz/internal/answers"
)

func TestImportAndSchemaKeepStandardOutputClean(t *testing.T) {
	read := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	t.Chdir("../answers/importer")
	imported, notes, _ := strings.Cut(read("testdata/static.golden"), "---\n")
	for command, want := range map[string][2]string{
		"import testdata/static": {imported, notes},
		"schema":                 {string(answers.Schema()), ""},
	} {
		var stdout, stderr strings.Builder
		a := newApp("test")
		a.console.Out, a.console.Err = &stdout, &stderr
		root := rootCommand(a)
		root.SetArgs(append(strings.Fields(command), "--state-dir", t.TempDir()))
		if err := root.ExecuteContext(t.Context()); err != nil || stdout.String() != want[0] || stderr.String() != want[1] {
			t.Errorf("%s: %v\nstandard output:\n%s\nstandard error:\n%s", command, err, &stdout, &stderr)
		}
	}
}
