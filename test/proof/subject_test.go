package proof

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"snowiz/test/rig"
)

const cluster = "sno"

// subject is a lab in which every run is held to the promises that never
// depend on its outcome: no child left, no secret shown, no file open to others.
type subject struct {
	*rig.Rig
	secrets map[string]string // a description by each text that must not show
	damaged []string          // what files held once the test had damaged them
}

func newSubject(t testing.TB) *subject {
	t.Helper()
	s := &subject{Rig: rig.New(t), secrets: map[string]string{}}
	s.Env = append(s.Env, "SNOWIZ_LAB_ISO_SIZE=131072", "GOGC=800", "GODEBUG=tlsmlkem=0") // these only save time
	s.learnLabSecrets()
	return s
}

// run is one finished run of snowiz.
type run struct {
	rig.Result
	points   []string // in the order passed
	children []string // the command line of each program that it started
}

// process is a run under way. It leads a session, which its descendants inherit.
type process struct {
	pid  int
	wait func() run
}

func (s *subject) start(env []string, args ...string) process {
	s.T.Helper()
	list := s.pointList()
	s.Check(os.WriteFile(list, nil, 0o600))
	cmd := s.Command(args...)
	cmd.Env = slices.Concat(cmd.Env, env, []string{"SNOWIZ_LAB_POINTS=" + list})
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	wait := s.Start(cmd)
	return process{pid: cmd.Process.Pid, wait: func() run {
		s.T.Helper()
		r := run{Result: wait()}
		s.leavesNoChild(cmd.Process.Pid)
		for line := range strings.Lines(string(s.read(list))) {
			if argv, ok := strings.CutPrefix(line, "child:"); ok {
				r.children = append(r.children, argv)
			} else {
				r.points = append(r.points, strings.TrimSpace(line))
			}
		}
		s.keepsSecrets(r)
		return r
	}}
}

func (s *subject) runWith(env []string, args ...string) run {
	s.T.Helper()
	return s.start(env, args...).wait()
}

func (s *subject) run(args ...string) run {
	s.T.Helper()
	return s.runWith(nil, args...)
}

func (r run) succeeds() run {
	r.Exits(0)
	return r
}

// writes returns the points before the run's writes, to the world and to its state.
func (r run) writes() []string { return withPrefix(r.points, "before:") }

func withPrefix(points []string, prefixes ...string) []string {
	return slices.DeleteFunc(slices.Clone(points), func(point string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(point, prefix) })
	})
}

func (s *subject) read(path string) []byte {
	s.T.Helper()
	data, err := os.ReadFile(path)
	s.Check(err)
	return data
}

func (s *subject) glob(pattern ...string) []string {
	s.T.Helper()
	paths, err := filepath.Glob(filepath.Join(pattern...))
	s.Check(err)
	return paths
}

func (s *subject) isDamaged(path string) bool {
	return slices.Contains(s.damaged, string(s.read(path)))
}

func (s *subject) clusterDir() string { return filepath.Join(s.StateDir(), "clusters", cluster) }
func (s *subject) backupDir() string  { return filepath.Join(s.Dir(), "backup") }
func (s *subject) pointList() string  { return filepath.Join(s.Home, "points") }
