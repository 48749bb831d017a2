package cli

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/tarball"
	"snowiz/internal/ui"
)

// defaultBundle is the value of a --bundle that names no file.
const defaultBundle = "FILE"

func logsCommand(a *app) *cobra.Command {
	var bundle string
	var follow bool
	command := clusterCommand(a, "logs", "Print all that snowiz did for a cluster, or pack it for a bug report", func(command *cobra.Command, args []string) error {
		name, err := a.chooseName(a.store.NamesWithLogs, args)
		if err != nil {
			return err
		}
		if bundle != "" {
			return writeBundle(command.Context(), a, name, bundle)
		}
		ctx, stop := context.WithCancel(command.Context())
		defer stop()
		path, show := filepath.Join(a.store.Dir(name), state.LogFile), func(e engine.Event) {
			if a.console.Mode == ui.ModeJSON {
				a.console.Event(e)
			} else {
				a.console.Print("%s", logLine(e))
			}
			if a.console.Failure.Err() != nil { // its reader has gone
				stop()
			}
		}
		if follow {
			return followLog(ctx, path, 200*time.Millisecond, show)
		}
		return readLog(path, show)
	})
	command.Example = `  snowiz logs sno
  snowiz logs sno -f         follow a run in another terminal
  snowiz logs sno --bundle   for a bug report`
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing new events, until Ctrl+C")
	command.Flags().StringVar(&bundle, "bundle", "", "write a redacted archive for a bug report, to FILE if given")
	command.Flags().Lookup("bundle").NoOptDefVal = defaultBundle
	command.MarkFlagsMutuallyExclusive("follow", "bundle")
	return command
}

func logLine(e engine.Event) string {
	if e.IsNodeRow() {
		e.Text = e.Node + ": " + e.Text
	}
	line := fmt.Sprintf("%s %-12s %-8s %s", e.Time.Local().Format(time.DateTime), e.Step, e.Kind, e.Text)
	if e.Hint != "" {
		line += "\n    " + e.Hint
	}
	return line
}

// writeBundle packs named files only, so that no credential gets in by being
// in the folder. It works with a damaged state too: that is when it is wanted.
func writeBundle(ctx context.Context, a *app, name, path string) error {
	dir := a.store.Dir(name)
	files := map[string][]byte{"about.txt": fmt.Appendf(nil, "snowiz %s on %s/%s, demo: %t\n", a.version, runtime.GOOS, runtime.GOARCH, a.lab != nil)}
	// Every secret that can be had without waiting is read, in order to redact it.
	a.sources.ReadFile = answers.RegularSources().ReadFile
	draft, resolved, _ := answers.Load(filepath.Join(dir, state.AnswersFile), a.sources)
	a.world.Redactor.Add(resolved.PossibleSecrets()...)
	files["answers.json"] = draft.JSON(answers.Sources{})
	if rb, err := a.openNamed(steps.StatusKeys(), []string{name}); err == nil {
		files["status.json"], _ = json.MarshalIndent(rb.Status(ctx), "", "  ")
		files["installer.log"], _ = rb.State.ReadFile(state.BuildFile(rb.State.Facts().Build.ID, openshift.LogFile))
	}
	facts, _ := os.ReadFile(filepath.Join(dir, state.FactsFile))
	files[state.FactsFile] = state.WithoutKeyDigests(facts)
	if err := readLog(filepath.Join(dir, state.LogFile), func(e engine.Event) {
		files["events.log"] = fmt.Appendln(files["events.log"], logLine(e))
	}); err != nil {
		return err
	}

	redacted := map[string][]byte{}
	for file, data := range files {
		redacted["snowiz-"+name+"/"+file] = []byte(a.world.Redactor.Redact(string(data)))
	}
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	_, _ = zipped.Write(tarball.Pack(redacted, time.Now())) // writing to memory does not fail
	_ = zipped.Close()
	if path == defaultBundle {
		path = fmt.Sprintf("snowiz-%s-%s.tar.gz", name, time.Now().Format("20060102-150405"))
	}
	if err := a.writeUserFiles(filepath.Dir(path), map[string][]byte{filepath.Base(path): packed.Bytes()}); err != nil {
		return err
	}
	a.console.Summary(ui.Summary{
		Title: "The bundle is written", Rows: []ui.Row{{Label: "File", Value: path}},
		Notes: []string{"Secrets are left out or redacted. Names and addresses are not: read it before you share it."},
	})
	return nil
}
