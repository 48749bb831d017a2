package answers

import (
	"io/fs"
	"os"

	"snowiz/internal/answers/field"
)

// Sources give Resolve what lies outside the answers. If a function is nil, the
// files or variables that it would read are unavailable.
type Sources struct {
	LookupEnv func(name string) (string, bool)
	ReadFile  func(path string) ([]byte, error)
	ReadDir   func(path string) ([]fs.DirEntry, error)
	Home      string // what ~ stands for
	// Built reports whether these are the answers of a cluster that is already
	// built. Resolve then leaves out the problems that stop only a new build.
	Built func(*Answers) bool
	Needs Needs
}

func (s Sources) forFields() field.Sources {
	return field.Sources{LookupEnv: s.LookupEnv, ReadFile: s.ReadFile, ReadDir: s.ReadDir, Home: s.Home, Needs: s.Needs}
}

// SystemSources returns this process's environment and files.
func SystemSources() Sources {
	home, _ := os.UserHomeDir() // without one, a path with ~ is not found
	return Sources{LookupEnv: os.LookupEnv, ReadFile: field.ReadReferenced, ReadDir: os.ReadDir, Home: home}
}

// RegularSources is SystemSources without pipes and devices, on which a read may wait for ever.
func RegularSources() Sources {
	src := SystemSources()
	src.ReadFile = field.ReadRegular
	return src
}
