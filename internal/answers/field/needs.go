package field

import "slices"

// Needs lists the keys and sections that a command uses. The files and variables
// of other keys are not read, and their mistakes are not reported. Nil is all keys.
// A member of the records in a list is written as in kubernetes.charts[].values.
type Needs []string

// With returns these needs and some more.
func (n Needs) With(keys ...string) Needs { return slices.Concat(n, keys) }

// Has reports whether a key is needed. It takes the Key of a Problem.
func (n Needs) Has(key string) bool {
	if n == nil || key == "" {
		return true
	}
	key = anyRecord(key)
	return slices.ContainsFunc(n, func(outer string) bool { return within(key, outer) })
}

// matters reports whether a problem concerns a needed key. A mistake anywhere in a
// list of records leaves the whole list empty, so it concerns each of its members.
func (n Needs) matters(p Problem, fields []Field) bool {
	if n.Has(p.Key) {
		return true
	}
	return !p.Unavailable && slices.ContainsFunc(fields, func(f Field) bool {
		return within(p.Key, f.Key) && slices.ContainsFunc(n, func(key string) bool { return within(key, f.Key) })
	})
}

// References returns the variables and the files that the answers name, and reads none of them.
func (d *Draft) References(fields []Field, home string) (variables, files []string) {
	d.Resolve(fields, Sources{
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
