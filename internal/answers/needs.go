package answers

import "slices"

// Needs lists the keys and sections that a command uses. The files and variables
// of other keys are not read, and their mistakes are not reported. Nil is all keys.
type Needs []string

// With returns these needs and some more.
func (n Needs) With(keys ...string) Needs { return slices.Concat(n, keys) }

func (n Needs) has(key string) bool {
	return n == nil || key == "" || slices.ContainsFunc(n, func(outer string) bool { return within(key, outer) })
}

// References returns the variables and the files that the answers name, and reads none of them.
func (d *Draft) References(home string) (variables, files []string) {
	d.resolve(Sources{
		Home: home,
		LookupEnv: func(name string) (string, bool) {
			variables = append(variables, name)
			return "", false
		},
		ReadFile: func(path string) ([]byte, error) {
			files = append(files, path)
			return nil, nil
		},
	})
	return variables, files
}
