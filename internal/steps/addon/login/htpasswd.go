package login

import (
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"snowiz/internal/answers"
	"snowiz/internal/state"
)

// bcryptCost is eight times the work of `htpasswd -B`. Every run compares every password, so it is no higher.
const bcryptCost = 8

// htpasswd is the lines of a password file.
type htpasswd []string

func parseHTPasswd(data []byte) htpasswd {
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
}

func (f htpasswd) bytes() []byte { return []byte(strings.Join(f, "\n") + "\n") }

func (f htpasswd) hash(user string) string {
	for _, line := range slices.Backward(f) { // the last line of a name counts
		if hash, found := strings.CutPrefix(line, user+":"); found {
			return hash
		}
	}
	return ""
}

func (f htpasswd) without(user string) htpasswd {
	return slices.DeleteFunc(slices.Clone(f), func(line string) bool { return strings.HasPrefix(line, user+":") })
}

// with returns the file with the users' passwords, and without the leavers. Other lines stay, and
// so does a hash that still matches: any change restarts the OAuth server.
func (f htpasswd) with(users []answers.User, leavers []state.User) (htpasswd, error) {
	for _, u := range leavers {
		f = f.without(u.Name)
	}
	for _, u := range users {
		password, old := []byte(u.Password.Reveal()), f.hash(u.Name)
		// The OAuth server does not read $2b$.
		if !strings.HasPrefix(old, "$2b$") && bcrypt.CompareHashAndPassword([]byte(old), password) == nil {
			continue
		}
		hash, err := bcrypt.GenerateFromPassword(password, bcryptCost)
		if err != nil {
			return nil, err
		}
		f = append(f.without(u.Name), u.Name+":"+string(hash))
	}
	return f, nil
}
