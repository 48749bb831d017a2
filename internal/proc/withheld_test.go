package proc

import (
	"strings"
	"testing"
)

func TestAChildDoesNotInheritWithheldVariables(t *testing.T) {
	for _, name := range []string{"TOKEN", "TOKEN_NAME", "https_proxy"} {
		t.Setenv(name, "value")
	}
	var withheld Withheld
	run := withheld.From(Real(""))
	withheld.Add("TOKEN", "https_proxy")
	var out strings.Builder
	err := run(t.Context(), Command{Path: "sh", Args: []string{"-c", `echo "${TOKEN-unset} $TOKEN_NAME $https_proxy"`}, Stdout: &out})
	if got := out.String(); err != nil || got != "unset value value\n" {
		t.Errorf("got %q, error %v", got, err)
	}
}
