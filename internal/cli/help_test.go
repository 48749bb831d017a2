package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		if command.Example == "" {
			t.Errorf("%s has no example", command.CommandPath())
		}
		for line := range strings.Lines(command.Example) {
			example := regexp.MustCompile(`snowiz(( [^ >)\n]+)*)`).FindStringSubmatch(line)
			found, rest, err := Commands("").Find(strings.Fields(example[1]))
			if err == nil {
				err = found.ParseFlags(rest)
			}
			if err == nil && found.HasParent() {
				err = found.ValidateArgs(found.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %v", example[0], err)
			}
		}
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	visit(Commands(""))
}
